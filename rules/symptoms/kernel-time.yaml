id: kernel-time
about: An operator takes far longer than its roofline, or a library's kernel has most of the time
title: >-
  {% if slow.roofline_ns %}`{{ what }}` takes {{ (slow.duration_ns / slow.roofline_ns) | number }} times as long as its roofline
  {% else %}The time goes to `{{ what }}`{% endif %}
why: >-
  The roofline is the least time that the GPU's peaks allow for an operator's FLOPs and bytes. A library's kernel is not yours to tune,
  so what can change is the call: its shapes, layout, type or algorithm.
needs: [kernels]
thresholds:
  efficient: {default: 40%, about: Of the roofline. An operator that reaches this has little to give.}
  min_duration: {default: 20us, about: Shorter kernels are bound by their start-up.}
  min_share: {default: 33%, about: "Without shapes, a kernel must have this much of the window."}
match: |
  WITH judged AS (
    SELECT id, counted_as AS what, shapes, roofline_ns, roofline_ns / 0.8 AS at_best_ns, duration_ns - roofline_ns AS weight FROM roofline
    WHERE roofline_ns IS NOT NULL WINDOW same AS (PARTITION BY counted_as, shapes)
    QUALIFY sum(roofline_ns) OVER same < $efficient * sum(duration_ns) OVER same AND max(duration_ns) OVER same >= $min_duration
  ), unjudged AS (
    SELECT config FROM kernel_totals
    WHERE share >= $min_share AND total_ns >= launches * $min_duration AND family NOT IN ('gemm', 'convolution', 'attention', 'collective', 'fused')
      AND (tuned OR config IN (SELECT config FROM own_kernels WHERE of_a_framework)) AND (2 * overlapped_ns < total_ns OR streams > 1)
  )
  SELECT id, 'slow' AS role, what, shapes, roofline_ns, at_best_ns, weight FROM judged
  UNION ALL
  SELECT id, 'slow', coalesce(operator, readable_name), NULL, NULL, 0, duration_ns FROM kernels SEMI JOIN unjudged USING (config)
  WHERE id NOT IN (SELECT id FROM roofline WHERE roofline_ns IS NOT NULL)
group_by: [what]
what_if: [{edit: scale, role: slow, to: at_best_ns}]
range_only: true
unbounded: not slow.roofline_ns
message: >-
  It takes {{ slow.share | percent }} of the time{% if slow.name and slow.name != what %}, mostly in `{{ slow.name }}`{% endif %}.
  {% if slow.shapes %}Its inputs are `{{ slow.shapes }}`.{% elif not slow.roofline_ns %}This trace cannot show whether that is efficient.{% endif %}
fix: >-
  The kernel is a library's, so only its call can change.
  {% if slow.shapes %}Time the operator alone on these shapes, to see whether the program or the library is slow.{% else %}{{ to_see_the_shapes }}{% endif %}
tests:
  - name: a softmax along an outer dimension
    timeline:
      - repeat: 6
        range: step
        do: [{kernel: 5ms, name: &softmax "at::native::cunn_SpatialSoftMaxForward", operator: "aten::_softmax", shapes: [[4096, 8192]]}, {sync: device}]
    expect: [{says: "`aten::_softmax` takes 62"}]
  - name: at the memory's speed
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 100us, name: *softmax, operator: "aten::_softmax", shapes: [[4096, 8192]]}, {sync: device}]}
  - name: without shapes
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 5ms, name: *softmax}, {sync: device}]}
    expect: [{says: cannot show}]
