// A polymer as a self-avoiding walk on the square lattice, grown by Rosenbluth's method.
// A chain ends early if it traps itself.
#include <stdbool.h>

#define MAX_MONOMERS 128

typedef struct { int x, y; } Site;

static const Site directions[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};

static bool occupied(const Site *chain, int length, Site site) {
    for (int i = length - 1; i >= 0; i--)
        if (chain[i].x == site.x && chain[i].y == site.y) return true;
    return false;
}

void model(Sample *s) {
    int steps = (int)s->param.steps;
    Site chain[MAX_MONOMERS];
    chain[0] = (Site){0, 0};
    double weight = 1;

    for (int n = 1; n <= steps; n++) {
        Site open[4];
        int count = 0;
        for (int d = 0; d < 4; d++) {
            Site next = {chain[n - 1].x + directions[d].x, chain[n - 1].y + directions[d].y};
            if (!occupied(chain, n, next)) open[count++] = next;
        }
        if (count == 0) {
            s->out.trapped = 1;
            tally(s, trapped_at, n, 1.0);
            return;
        }
        chain[n] = open[(int)(uniform(s) * count)];
        weight *= count / s->param.connective_constant;
    }
    Site end = chain[steps];
    s->out.weight = weight;
    s->out.weighted_r2 = weight * (end.x * end.x + end.y * end.y);
}
