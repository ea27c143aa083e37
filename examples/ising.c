// The two-dimensional Ising model on a periodic lattice. Each sample is a Markov chain of its own,
// so the samples are independent, however correlated one chain's sweeps are.
#define SIDE 16
// No error bar shows what is left of the start, so settle for many relaxation times.
#define SETTLING_SWEEPS 200
#define MEASURING_SWEEPS 400

void model(Sample *s) {
    // An ordered start cannot freeze into stripes.
    signed char spin[SIDE][SIDE];
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) spin[i][j] = 1;
    int energy = -2 * SIDE * SIDE;

    // Metropolis: a flip that costs 4 or 8 is accepted with these chances, and any other always.
    double chance_4 = exp(-4 / s->param.temperature), chance_8 = chance_4 * chance_4;
    double sum = 0;
    for (int sweep = 0; sweep < SETTLING_SWEEPS + MEASURING_SWEEPS; sweep++) {
        for (int i = 0; i < SIDE; i++) {
            for (int j = 0; j < SIDE; j++) {
                int neighbours = spin[(i + 1) % SIDE][j] + spin[(i + SIDE - 1) % SIDE][j] +
                                 spin[i][(j + 1) % SIDE] + spin[i][(j + SIDE - 1) % SIDE];
                int cost = 2 * spin[i][j] * neighbours;
                if (cost <= 0 || uniform(s) < (cost == 4 ? chance_4 : chance_8)) {
                    spin[i][j] = -spin[i][j];
                    energy += cost;
                }
            }
        }
        if (sweep >= SETTLING_SWEEPS) sum += energy;
    }
    s->out.energy = sum / (MEASURING_SWEEPS * SIDE * SIDE);
}
