// An arithmetic Asian call under Heston's model, by full-truncation Euler steps.
void model(Sample *s) {
    int steps = sizeof s->in.path[0] / sizeof s->in.path[0][0];
    double dt = 1.0 / steps, log_return = 0, variance = 0.04, sum = 0;
    for (int i = 0; i < steps; i++) {
        double a = s->in.path[0][i], b = -0.7 * a + sqrt(1 - 0.49) * s->in.path[1][i];
        double v = fmax(variance, 0), root = sqrt(v * dt);
        log_return += (0.03 - v / 2) * dt + root * a;
        variance += 1.5 * (0.04 - v) * dt + 0.3 * root * b;
        sum += exp(log_return);
    }
    s->out.value = exp(-0.03) * fmax(100 * sum / steps - 100, 0);
}
