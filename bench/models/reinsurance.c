// A year of catastrophe losses against a tower of excess-of-loss layers. Amounts are in millions.
#define PERILS 3
#define LAYERS 3

struct peril { double events_per_year, dispersion, smallest_loss, pareto_alpha; };
struct layer { double attachment, limit; int reinstatements; };

static const struct peril perils[PERILS] = {
    {1.8, 4.0, 5.0, 1.4},   // windstorm
    {3.5, 2.5, 2.0, 1.9},   // flood
    {0.2, 20.0, 15.0, 1.1}, // earthquake
};
static const struct layer tower[LAYERS] = {{20, 30, 2}, {50, 50, 1}, {100, 150, 1}};

// Marsaglia and Tsang's method, for a shape of at least 1.
static double gamma_draw(Sample *s, double shape) {
    double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double z = normal(s), v = 1 + c * z;
        if (v <= 0) continue;
        v = v * v * v;
        if (log(uniform(s)) < 0.5 * z * z + d - d * v + d * log(v)) return d * v;
    }
}

static int poisson(Sample *s, double mean) {
    double limit = exp(-mean), product = uniform(s);
    int n = 0;
    while (product > limit) {
        product *= uniform(s);
        n++;
    }
    return n;
}

static double recover(const struct layer *layer, double loss, double *used) {
    double cover_left = layer->limit * (1 + layer->reinstatements) - *used;
    double paid = fmin(fmin(fmax(loss - layer->attachment, 0), layer->limit), cover_left);
    *used += paid;
    return paid;
}

void model(Sample *s) {
    double used[LAYERS] = {0}, net = 0;
    for (int p = 0; p < PERILS; p++) {
        const struct peril *peril = &perils[p];
        // Events cluster, so their count is negative binomial.
        double activity = gamma_draw(s, peril->dispersion) / peril->dispersion;
        int events = poisson(s, peril->events_per_year * activity);
        for (int e = 0; e < events; e++) {
            double loss = peril->smallest_loss * pow(uniform(s), -1 / peril->pareto_alpha);
            loss = fmin(loss, s->param.exposure);
            net += loss;
            if (loss <= tower[0].attachment) continue;
            for (int l = 0; l < LAYERS; l++) net -= recover(&tower[l], loss, &used[l]);
        }
    }
    s->out.retained = net;
    s->out.ceded = used[0] + used[1] + used[2];
    s->out.ruin = net > s->param.capital;
    tally(s, annual_loss, net, 1.0);
}
