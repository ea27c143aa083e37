// Ten years of a pumping station: pumps wear out (Weibull), one crew repairs them in the order in
// which they failed, and the station is down while too few are running. Time is in hours.
#define PUMPS 4

enum state { RUNNING, WAITING, IN_REPAIR };

struct pump {
    enum state state;
    double next_event, failed_at;
};

static double life(Sample *s) {
    return s->param.life_scale * pow(-log(uniform(s)), 1 / s->param.life_shape);
}

// The table has a row for each failure mode: its share, and its repair time's median and sigma.
static void start_repair(Sample *s, struct pump *pump, double now) {
    double u = uniform(s);
    int mode = 0;
    while (mode < rows(s, modes) - 1 && (u -= table(s, modes, mode, 0)) > 0) mode++;
    pump->state = IN_REPAIR;
    pump->next_event = now + table(s, modes, mode, 1) * exp(table(s, modes, mode, 2) * normal(s));
}

static struct pump *longest_waiting(struct pump *pumps) {
    struct pump *first = 0;
    for (int i = 0; i < PUMPS; i++)
        if (pumps[i].state == WAITING && (!first || pumps[i].failed_at < first->failed_at))
            first = &pumps[i];
    return first;
}

void model(Sample *s) {
    struct pump pumps[PUMPS];
    for (int i = 0; i < PUMPS; i++) pumps[i] = (struct pump){RUNNING, life(s), 0};

    int running = PUMPS, needed = (int)s->param.pumps_needed, crew_busy = 0;
    double down_since = 0, downtime = 0;
    for (;;) {
        struct pump *pump = &pumps[0];
        for (int i = 1; i < PUMPS; i++)
            if (pumps[i].next_event < pump->next_event) pump = &pumps[i];
        double now = pump->next_event;
        if (now > s->param.mission) break;

        switch (pump->state) {
        case RUNNING:
            pump->state = WAITING;
            pump->failed_at = now;
            pump->next_event = INFINITY;
            if (running-- == needed) {
                down_since = now;
                s->out.outages += 1;
            }
            break;
        case IN_REPAIR:
            pump->state = RUNNING;
            pump->next_event = now + life(s);
            crew_busy = 0;
            s->out.repairs += 1;
            if (++running == needed) {
                downtime += now - down_since;
                tally(s, outage_hours, now - down_since, 1.0);
            }
            break;
        default:
            break;
        }
        if (!crew_busy) {
            struct pump *next = longest_waiting(pumps);
            if (next) {
                start_repair(s, next, now);
                crew_busy = 1;
            }
        }
    }
    if (running < needed) downtime += s->param.mission - down_since;
    s->out.unavailability = downtime / s->param.mission;
}
