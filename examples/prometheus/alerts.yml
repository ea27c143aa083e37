groups:
  - name: dicemill
    rules:
      - alert: DicemillBrokerDown
        expr: dicemill_up == 0 or up{job="dicemill"} == 0
        for: 2m
        annotations:
          summary: The broker, or `dicemill metrics`, does not answer.

      - alert: DicemillSamplerDown
        expr: dicemill_sampler_up == 0 and max_over_time(dicemill_sampler_up[7d]) == 1
        for: 5m
        annotations:
          summary: The sampler service has gone, so submitted jobs stand still.

      - alert: DicemillSamplerNearlyFull
        expr: dicemill_sampler_needed_bytes / dicemill_sampler_allowed_bytes > 0.9
        for: 10m
        annotations:
          summary: The sampler service will soon refuse jobs. Fetch those that have ended.

      - alert: DicemillJobStalled
        expr: increase(dicemill_job_items_total[1h]) == 0 and dicemill_job_age_seconds > 3600
        annotations:
          summary: The job {{ $labels.name }} of {{ $labels.person }} has had no result for an hour.

      - alert: DicemillDeviceSetAside
        expr: dicemill_device_state{state="set_aside"}
        for: 1m
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.worker }} fails, or computes wrongly."

      - alert: DicemillWorkerOfAnotherVersion
        expr: dicemill_worker_info unless on (instance, version) dicemill_broker_info
        for: 7d
        annotations:
          summary: "{{ $labels.worker }} still runs version {{ $labels.version }}."
