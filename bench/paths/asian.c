// A call on the arithmetic mean of a Black-Scholes path's prices over a year.
void model(Sample *s) {
    int steps = sizeof s->in.path / sizeof s->in.path[0];
    double dt = 1.0 / steps, log_return = 0, sum = 0;
    for (int i = 0; i < steps; i++) {
        log_return += (0.05 - 0.2 * 0.2 / 2) * dt + 0.2 * sqrt(dt) * s->in.path[i];
        sum += exp(log_return);
    }
    s->out.value = exp(-0.05) * fmax(100 * sum / steps - 100, 0);
}
