dicemill_part(client USES protocol)
