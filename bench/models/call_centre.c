// A day in a call centre: Poisson arrivals, several agents, lognormal calls, and callers who hang
// up when their patience runs out. First come, first served. Time is in minutes.
#define MAX_AGENTS 32

static double exponential(Sample *s, double mean) { return -mean * log(uniform(s)); }

void model(Sample *s) {
    int agents = (int)s->param.agents;
    double free_at[MAX_AGENTS];
    for (int i = 0; i < agents; i++) free_at[i] = 0;

    int answered = 0;
    double t = 0, total_wait = 0;
    while ((t += exponential(s, 1 / s->param.calls_per_minute)) < s->param.minutes_open) {
        int next = 0;
        for (int i = 1; i < agents; i++)
            if (free_at[i] < free_at[next]) next = i;

        double wait = fmax(free_at[next] - t, 0);
        if (wait > 0 && wait > exponential(s, s->param.patience)) {
            s->out.abandoned += 1;
            continue;
        }
        free_at[next] = t + wait + s->param.median_call * exp(s->param.sigma * normal(s));
        answered++;
        total_wait += wait;
        tally(s, waits, wait, 1.0);
    }
    if (answered > 0) s->out.mean_wait = total_wait / answered;
}
