// A steel tie fails when the stresses from its own weight and from the year's worst wind pass its strength, in MPa.
void model(Sample *s) {
    s->out.margin = s->in.strength - s->in.dead - s->in.wind;
    s->out.fails = s->out.margin < 0;
}
