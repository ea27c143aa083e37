dicemill_part(map USES client programs)
