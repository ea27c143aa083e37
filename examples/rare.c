// A rare event: ten standard normals add up to more than five times their sum's standard deviation.
void model(Sample *s) {
    double sum = 0;
    for (int i = 0; i < DIM; i++) sum += normal_quantile(s->x[i]);
    s->out.probability = sum > 5 * sqrt(DIM);
}
