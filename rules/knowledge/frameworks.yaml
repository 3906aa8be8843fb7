# Whose program a trace shows. The first entry that matches any kernel counts.
knowledge: 1

frameworks:
  # backward() sleeps until the autograd thread has issued its work.
  - {name: pytorch, matches: 'at::native|^triton_(poi|red|per|tem)_', threads_take_turns: true}
  - {name: jax, matches: '^(loop|input|wrapped|gemm)_\w*fusion|^wrapped_\w+$|xla::'}
  - {name: cupy, matches: '^cupy_'}

# NVTX domains whose ranges are a library's, and not the program's own.
library_domains:
  - {matches: '(?i)^(NCCL|MPI|UC[XP]|NVSHMEM|CCCL|CUB|Thrust|GIL Trace|Python .*)$'}
  - {matches: '^cu[A-Z]\w+$|(?i)^cu(blas(lt)?|dnn|fft|sparse|solver|rand|tensor|file|df)$'}
