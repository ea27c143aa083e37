// The logarithm of the likelihood of a table of readings, which scatter normally about an unknown level.
void model(Sample *s) {
    double noise = s->param.noise, squares = 0;
    for (int i = 0; i < rows(s, readings); i++) {
        double z = (table(s, readings, i, 0) - s->in.level) / noise;
        squares += z * z;
    }
    s->out.evidence = -squares / 2 - rows(s, readings) * log(noise * sqrt(2 * M_PI));
}
