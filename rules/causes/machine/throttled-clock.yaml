id: throttled-clock
explains: [kernel-time]
about: The GPU's clock is held down
title: >-
  {% if kernel.why == 'heat' %}The GPU is too hot, and lowers its clock{% elif kernel.why == 'power' %}A lowered power limit holds the GPU's clock down
  {% elif kernel.why == 'hardware' %}The GPU's hardware slows its clock{% elif kernel.why == 'setting' %}The GPU's clock is set low
  {% else %}The GPU runs far under its clock{% endif %}
why: >-
  Kernels that compute take longer as the clock falls. Heavy GEMMs reach a healthy GPU's power limit, which lowers its clock by up to a third.
  That is no fault, and is only noted.
needs: [kernels, telemetry]
thresholds:
  max_clock: {default: 88%, about: Of the highest clock.}
  min_fall: {default: 12%, about: A clock that falls by this much within the window is no matter of the load.}
  hot: {default: 83, about: From this temperature on GPUs begin to slow down.}
  lowest_under_load: {default: 60%, about: Of the highest clock. Load alone takes it no lower.}
match: |
  WITH gemms AS (
    SELECT sum(total_ns) AS gemm_ns FROM kernel_totals WHERE family IN ('gemm', 'convolution', 'attention')
  ), judged AS (
    SELECT device, sm_clock_mhz AS clock, max_sm_clock_mhz AS top, temperature_c, power_limit_w,
           CASE WHEN throttled_by IN ('heat', 'hardware', 'setting') THEN throttled_by WHEN temperature_c >= $hot THEN 'heat'
                WHEN power_limit_w < 0.95 * default_power_limit_w THEN 'power' END AS why,
           coalesce(throttled_by = 'power' OR gemm_ns >= window_ns / 2, false) AS is_loaded,
           clock_fall >= $min_fall AND throttled_by IS NULL AS falls,
           why IS NOT NULL OR falls OR clock < $lowest_under_load * top OR NOT is_loaded AS is_fault,
           CASE WHEN why IS NULL AND falls THEN 1 - clock_fall / 2 ELSE clock / top END AS ratio
    FROM machine JOIN gpus USING (device), run, gemms
    -- A GPU that mostly idles lowers its clock by itself.
    WHERE (clock <= $max_clock * top OR clock_fall >= $min_fall) AND compute_ns >= window_ns / 2
  )
  SELECT id, CASE WHEN is_fault THEN 'kernel' ELSE 'loaded' END AS role, clock, top, why, temperature_c, ratio,
         -- Under heavy load a mended GPU would not reach its highest clock either.
         is_loaded AND why IS NULL AS unsure, CASE WHEN is_loaded THEN sqrt(ratio) ELSE ratio END AS likely,
         CASE WHEN unsure THEN 1 ELSE (3 + ratio) / 4 END AS at_worst
  FROM kernels JOIN judged USING (device) WHERE family != 'collective'
what_if:
  - {edit: scale, role: kernel, by: {low: at_worst, estimate: likely, high: ratio}}
range_only: kernel.unsure > 0
message: >-
  While kernels run, the SM clock averages {{ kernel.mean.clock | number }} MHz, of {{ kernel.mean.top | number }}
  {%- if kernel.mean.temperature_c %}, at {{ kernel.mean.temperature_c | number }} °C{% endif %}. That is the machine, and not the code.
fix:
  default:
    - {if: "kernel.why == 'heat'", do: "Confirm it with `nvidia-smi -q -d PERFORMANCE,TEMPERATURE`, and have the cooling checked, or move the job to another GPU."}
    - {if: "kernel.why == 'power'", do: "Confirm it with `nvidia-smi -q -d POWER`, and set the default limit again with `nvidia-smi -pl`."}
    - {if: "kernel.why == 'setting'", do: "Confirm it with `nvidia-smi -q -d CLOCK`, and reset the clocks with `nvidia-smi -rgc` and `nvidia-smi -rac`."}
    - Read the reason with `nvidia-smi -q -d PERFORMANCE` while the job runs. Then mend the cooling, the power supply or the limit, or move the job.
risk: Limits may be there for a reason, and changing them takes root.
assumes: At the top of the range the kernels follow the clock. Those that are bound by memory gain less.
harmless: >-
  {% if loaded.count %}Under this load the SM clock averages {{ loaded.mean.clock | number }} MHz, of {{ loaded.mean.top | number }}. Heavy GEMMs do
  that to a healthy GPU.{% endif %}
tests:
  - name: too hot
    telemetry: {sm_clock_mhz: 1500, max_sm_clock_mhz: 2000, clock_reasons: 32}
    timeline: &solver [{repeat: 10, range: step, do: [{kernel: 10ms, name: solve}, {sync: device}]}]
    expect: [{saving: 25ms, says: [too hot, cooling]}]
  - name: the power limit was lowered
    telemetry: {sm_clock_mhz: 1200, max_sm_clock_mhz: 2000, clock_reasons: 4, power_limit_w: 400, default_power_limit_w: 700}
    timeline: &gemms [{repeat: 10, range: step, do: [{kernel: 10ms, name: nvjet_tst}, {sync: device}]}]
    expect: [{high: 40ms, says: nvidia-smi -pl}]
  - name: heavy GEMMs at the default limit
    telemetry: {sm_clock_mhz: 1420, max_sm_clock_mhz: 1980, clock_reasons: 4, power_limit_w: 700, default_power_limit_w: 700}
    timeline: *gemms
    harmless: 1,420 MHz
  - name: at its full clock
    telemetry: {sm_clock_mhz: 1980, max_sm_clock_mhz: 1980}
    timeline: *solver
