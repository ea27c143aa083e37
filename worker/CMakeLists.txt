dicemill_part(worker USES protocol kernels)
