// A call that is knocked out if a Black-Scholes path falls from 100 to 90 within a year.
void model(Sample *s) {
    int steps = sizeof s->in.path / sizeof s->in.path[0];
    double dt = 1.0 / steps, log_return = 0, lowest = 0;
    for (int i = 0; i < steps; i++) {
        log_return += (0.05 - 0.2 * 0.2 / 2) * dt + 0.2 * sqrt(dt) * s->in.path[i];
        lowest = fmin(lowest, log_return);
    }
    s->out.value = lowest > log(0.9) ? exp(-0.05) * fmax(100 * exp(log_return) - 100, 0) : 0;
}
