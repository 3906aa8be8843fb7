# What a call does, by its name without a version suffix. The first entry that matches counts.
knowledge: 1
calls:
  # Libraries make these around every launch. They are up to half of all calls, and take nanoseconds.
  - {matches: '^cu(da)?(KernelGetName|Kernel[GS]etAttribute|Func[GS]etAttributes?|GetFuncBySymbol|GetProcAddress)$', lookup: true}
  - {matches: '^cu(da)?(StreamIsCapturing|StreamGetCaptureInfo|ThreadExchangeStreamCaptureMode|CtxGet(Id|Current|Device))$', lookup: true}
  - {matches: '^cu(da)?(GetDevice|GetLastError|PeekAtLastError|DeviceGetAttribute|GetDriverEntryPoint\w*)$', lookup: true}

  - {matches: '^cu(da)?(Launch(Cooperative)?Kernel\w*|Launch|LaunchGrid\w*|GraphLaunch)$', kind: launch}
  - {matches: '^cu(da)?Memcpy\w*Async', kind: copy}
  - {matches: '^cu(da)?Memcpy', kind: copy, waits_for: copy}
  - {matches: '^cu(da)?Memset', kind: memset}

  - {matches: '^cu(da)?(Device|Thread|Ctx)Synchronize$', kind: sync, waits_for: device}
  - {matches: '^cu(da)?StreamSynchronize$', kind: sync, waits_for: stream}
  - {matches: '^cu(da)?EventSynchronize$', kind: sync, waits_for: event}
  - {matches: '^cu(da)?StreamQuery$', kind: poll, waits_for: stream, effect: polls}
  - {matches: '^cu(da)?EventQuery$', kind: poll, waits_for: event, effect: polls}
  - {matches: '^cu(da)?EventRecord', kind: event, effect: records_event}
  - {matches: '^cu(da)?StreamWaitEvent$', kind: event, effect: holds_stream}
  - {matches: '^cu(da)?(LaunchHostFunc|StreamAddCallback)$', effect: calls_back}

  - {matches: '^cu(da)?(Malloc\w*|MemAlloc\w*|(Mem)?HostAlloc|(Mem)?HostRegister|ArrayCreate|MemCreate)$', kind: alloc}
  - {matches: '^cu(da)?(Mem)?FreeAsync$', kind: free}
  - {matches: '^cu(da)?(Free\w*|MemFree\w*|(Mem)?HostUnregister|ArrayDestroy|MemRelease)$', kind: free, waits_for: device}

  - {matches: '^cu(da)?(Init|CtxCreate|DevicePrimaryCtx\w+|(Module|Library)Load\w*|Link\w+|GraphInstantiate\w*)$', kind: setup}
  - {matches: '^cu(da)?StreamBeginCapture', effect: begins_capture}
  - {matches: '^cu(da)?StreamEndCapture', effect: ends_capture}
  - {matches: '^cu(da)?ProfilerStart$', kind: profiler, effect: starts_profiler}
  - {matches: '^cu(da)?ProfilerStop$', kind: profiler}

  - {matches: '^MPI_(Init|Finalize|Comm_|Cart_|Group_|Win_create|Win_allocate)', kind: setup}
  - {matches: '(?i)^MPI_(All(reduce|gather|toall)|Barrier|Reduce_scatter)', kind: mpi, comm: collective}
  - {matches: '(?i)^MPI_(Bcast|Reduce$|Gather|Scatter|Scan|Exscan)', kind: mpi, comm: rooted}
  - {matches: '(?i)^MPI_Sendrecv', kind: mpi, comm: exchange}
  - {matches: '(?i)^MPI_[BRS]?send$', kind: mpi, comm: send}
  - {matches: '(?i)^MPI_M?recv$', kind: mpi, comm: receive}
  - {matches: '(?i)^MPI_I[brs]?send$', kind: mpi, comm: post_send}
  - {matches: '(?i)^MPI_Im?recv$', kind: mpi, comm: post_receive}
  - {matches: '(?i)^MPI_Wait', kind: mpi, comm: wait}
  - {matches: '(?i)^MPI_', kind: mpi}

  - {matches: '^omp parallel$', kind: openmp}

os_calls:
  - {matches: '^(futex|pthread_(cond|mutex|rwlock|barrier|join)|sem_(timed|clock)?wait|ioctl|WaitFor)', waits_for: thread}
  - {matches: 'sleep$|^sched_yield$|^Sleep', waits_for: time}
  - {matches: '^(epoll_p?wait|p?poll|p?select|accept|recv|send|connect)', waits_for: network}
  - {matches: '^(p?(read|write)|f?open|f(read|write|gets|flush|close|sync|cntl|lock)|[fl]?stat)', waits_for: file}
