dicemill_part(service USES api worker)
