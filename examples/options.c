// Two calls on one Black-Scholes path: on its mean price, and one that a barrier knocks out.
void model(Sample *s) {
    int steps = sizeof s->in.path / sizeof s->in.path[0];
    double dt = s->param.years / steps, vol = s->param.volatility;
    double drift = (s->param.rate - vol * vol / 2) * dt, log_return = 0;
    double price = s->param.spot, sum = 0, lowest = price;
    for (int i = 0; i < steps; i++) {
        log_return += drift + vol * sqrt(dt) * s->in.path[i];
        price = s->param.spot * exp(log_return);
        sum += price;
        lowest = fmin(lowest, price);
    }
    double discount = exp(-s->param.rate * s->param.years);
    s->out.asian = discount * fmax(sum / steps - s->param.strike, 0);
    s->out.barrier = lowest > s->param.barrier ? discount * fmax(price - s->param.strike, 0) : 0;
}
