// A phase I trial by the continual reassessment method. Cohorts of three get the dose whose
// estimated toxicity is nearest to the target. The trial stops once enough patients have had the
// next dose, or if even the lowest dose is probably too toxic.
#define DOSES 6
#define COHORT 3
#define GRID 21

static const double skeleton[DOSES] = {0.05, 0.12, 0.25, 0.40, 0.55, 0.68};
static const double true_toxicity[DOSES] = {0.08, 0.12, 0.18, 0.26, 0.42, 0.60};

typedef struct {
    double log_posterior[GRID];
    int treated[DOSES], patients, toxicities;
} Trial;

// The power model: toxicity is skeleton ^ exp(beta), with a normal prior on beta.
static double beta_at(int k) { return -3 + 6.0 * k / (GRID - 1); }
static double toxicity(int dose, double beta) { return pow(skeleton[dose], exp(beta)); }

static void treat_cohort(Sample *s, Trial *trial, int dose) {
    int toxic = 0;
    for (int i = 0; i < COHORT; i++) toxic += uniform(s) < true_toxicity[dose];
    trial->treated[dose] += COHORT;
    trial->patients += COHORT;
    trial->toxicities += toxic;
    for (int k = 0; k < GRID; k++) {
        double p = toxicity(dose, beta_at(k));
        trial->log_posterior[k] += toxic * log(p) + (COHORT - toxic) * log(1 - p);
    }
}

// Returns -1 if no dose is safe.
static int recommend(const Trial *trial, double target) {
    double total = 0, mean = 0, unsafe = 0;
    for (int k = 0; k < GRID; k++) {
        double w = exp(trial->log_posterior[k]);
        total += w;
        mean += w * beta_at(k);
        if (toxicity(0, beta_at(k)) > target) unsafe += w;
    }
    if (unsafe > 0.9 * total) return -1;
    int best = 0;
    double nearest = INFINITY;
    for (int d = 0; d < DOSES; d++) {
        double distance = fabs(toxicity(d, mean / total) - target);
        if (distance < nearest) nearest = distance, best = d;
    }
    return best;
}

void model(Sample *s) {
    Trial trial = {0};
    for (int k = 0; k < GRID; k++)
        trial.log_posterior[k] = -beta_at(k) * beta_at(k) / (2 * s->param.prior_variance);

    int dose = 0;
    do {
        treat_cohort(s, &trial, dose);
        int best = recommend(&trial, s->param.target);
        dose = best > dose ? dose + 1 : best;  // never skip a dose on the way up
    } while (dose >= 0 && trial.patients < s->param.max_patients &&
             trial.treated[dose] < s->param.enough_at_dose);

    s->out.correct = dose == 3;
    s->out.patients = trial.patients;
    s->out.toxicities = trial.toxicities;
    if (dose >= 0) tally(s, selected, dose, 1.0);
}
