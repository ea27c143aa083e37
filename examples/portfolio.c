// A year's loss on three holdings, in millions. The inputs are their returns.
void model(Sample *s) {
    s->out.loss = -(50 * s->in.shares + 30 * s->in.bonds + 20 * s->in.property);
}
