// An SIR epidemic in a closed population, by Gillespie's direct method. Time is in days.
void model(Sample *s) {
    double n = s->param.population, t = 0;
    int infected = (int)s->param.first_cases;
    int susceptible = (int)n - infected, peak = infected;
    while (infected > 0) {
        double infection = s->param.beta * susceptible * infected / n;
        double recovery = s->param.gamma * infected;
        double total = infection + recovery;
        t += -log(uniform(s)) / total;
        if (uniform(s) * total < infection) {
            susceptible--;
            infected++;
            if (infected > peak) peak = infected;
        } else {
            infected--;
        }
    }
    s->out.cases = n - susceptible;
    s->out.peak = peak;
    s->out.days = t;
    tally(s, final_size, n - susceptible, 1.0);
}
