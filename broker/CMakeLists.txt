dicemill_part(broker USES protocol)
