"""pump_station.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]

PUMPS = 4
RUNNING, WAITING, IN_REPAIR = range(3)


def simulate(
    rng: Generator,
    samples: int,
    mission: float,
    pumps_needed: float,
    life_scale: float,
    life_shape: float,
    modes: Array,
    outage_hours: Array,
) -> tuple[Array, Array]:
    sums, squares = np.zeros(3), np.zeros(3)
    state, next_event, failed_at = np.empty(PUMPS, np.int32), np.empty(PUMPS), np.empty(PUMPS)
    needed = int(pumps_needed)
    for _ in range(samples):
        for i in range(PUMPS):
            state[i], next_event[i] = RUNNING, life_scale * rng.weibull(life_shape)
        running, crew_busy = PUMPS, False
        down_since, downtime, outages, repairs = 0.0, 0.0, 0.0, 0.0
        while True:
            pump = 0
            for i in range(1, PUMPS):
                if next_event[i] < next_event[pump]:
                    pump = i
            now = next_event[pump]
            if now > mission:
                break
            if state[pump] == RUNNING:
                state[pump], failed_at[pump], next_event[pump] = WAITING, now, np.inf
                if running == needed:
                    down_since = now
                    outages += 1
                running -= 1
            else:
                state[pump], next_event[pump] = RUNNING, now + life_scale * rng.weibull(life_shape)
                crew_busy = False
                repairs += 1
                running += 1
                if running == needed:
                    downtime += now - down_since
                    if now - down_since < 500:
                        outage_hours[int((now - down_since) / 20)] += 1
            if crew_busy:
                continue
            first = -1
            for i in range(PUMPS):
                if state[i] == WAITING and (first < 0 or failed_at[i] < failed_at[first]):
                    first = i
            if first >= 0:
                u, mode = rng.random(), 0
                while mode < len(modes) - 1 and (u := u - modes[mode, 0]) > 0:
                    mode += 1
                repair = modes[mode, 1] * np.exp(modes[mode, 2] * rng.standard_normal())
                state[first], next_event[first], crew_busy = IN_REPAIR, now + repair, True
        if running < needed:
            downtime += mission - down_since
        for i, value in enumerate((downtime / mission, outages, repairs)):
            sums[i] += value
            squares[i] += value * value
    return sums, squares
