# What a call does, by its name without a version suffix. The first entry that matches counts.
knowledge: 1
calls:
  # Libraries make these around every launch. They are up to half of all calls, and take nanoseconds.
  - {matches: '^(cu|cuda|hip)(KernelGetName|Kernel[GS]etAttribute|Func[GS]etAttributes?|GetFuncBySymbol|GetProcAddress)$', lookup: true}
  - {matches: '^(cu|cuda|hip)(StreamIsCapturing|StreamGetCaptureInfo|ThreadExchangeStreamCaptureMode|CtxGet(Id|Current|Device))$', lookup: true}
  - {matches: '^(cu|cuda|hip)(GetDevice|GetErrorString|GetLastError|PeekAtLastError|DeviceGetAttribute|GetDriverEntryPoint\w*)$', lookup: true}
  - {matches: '^hip(GetDevice\w+|SetDevice|StreamGetDevice|DeviceGetStreamPriorityRange)$|^__hipP(ush|op)CallConfiguration$', lookup: true}

  - {matches: '^(cu|cuda|hip)(Launch(Cooperative)?Kernel\w*|Launch|LaunchGrid\w*|GraphLaunch)$', kind: launch}
  - {matches: '^hip(Ext)?(Module)?Launch\w*Kernel', kind: launch}
  - {matches: '^(cu|cuda|hip)Memcpy\w*Async', kind: copy}
  - {matches: '^(cu|cuda|hip)Memcpy', kind: copy, waits_for: copy}
  - {matches: '^(cu|cuda|hip)Memset', kind: memset}

  - {matches: '^(cu|cuda|hip)(Device|Thread|Ctx)Synchronize$', kind: sync, waits_for: device}
  - {matches: '^(cu|cuda|hip)StreamSynchronize$', kind: sync, waits_for: stream}
  - {matches: '^(cu|cuda|hip)EventSynchronize$', kind: sync, waits_for: event}
  - {matches: '^(cu|cuda|hip)StreamQuery$', kind: poll, waits_for: stream, effect: polls}
  - {matches: '^(cu|cuda|hip)EventQuery$', kind: poll, waits_for: event, effect: polls}
  - {matches: '^(cu|cuda|hip)EventRecord', kind: event, effect: records_event}
  - {matches: '^(cu|cuda|hip)StreamWaitEvent$', kind: event, effect: holds_stream}
  - {matches: '^(cu|cuda|hip)(LaunchHostFunc|StreamAddCallback)$', effect: calls_back}

  - {matches: '^(cu|cuda|hip)(Malloc\w*|MemAlloc\w*|(Mem)?Host(Alloc|Malloc)|(Mem)?HostRegister|ArrayCreate|MemCreate)$', kind: alloc}
  - {matches: '^(cu|cuda|hip)(Mem)?FreeAsync$', kind: free}
  - {matches: '^(cu|cuda|hip)(Free\w*|HostFree|MemFree\w*|(Mem)?HostUnregister|ArrayDestroy|MemRelease)$', kind: free, waits_for: device}

  - {matches: '^(cu|cuda|hip)(Init|CtxCreate|DevicePrimaryCtx\w+|(Module|Library)Load\w*|Link\w+|GraphInstantiate\w*)$', kind: setup}
  - {matches: '^(cu|cuda|hip)StreamBeginCapture', effect: begins_capture}
  - {matches: '^(cu|cuda|hip)StreamEndCapture', effect: ends_capture}
  - {matches: '^(cu|cuda|hip)ProfilerStart$', kind: profiler, effect: starts_profiler}
  - {matches: '^(cu|cuda|hip)ProfilerStop$', kind: profiler}

  - {matches: '(?i)^MPI_(Init|Finalize|Comm_|Cart_|(Dist_)?Graph_|Group_|Type_|Win_create|Win_allocate)', kind: setup}
  - {matches: '(?i)^MPI_File_', kind: io}
  - {matches: '(?i)^MPI_I(neighbor_)?(all(reduce|gather|toall)|barrier|reduce|bcast|gather|scatter|scan|exscan)', kind: mpi, comm: post_collective}
  - {matches: '(?i)^MPI_[BRS]?send_init$', kind: mpi, comm: post_send}
  - {matches: '(?i)^MPI_Recv_init$', kind: mpi, comm: post_receive}
  - {matches: '(?i)^MPI_\w+_init$', kind: mpi, comm: post_collective}
  - {matches: '(?i)^MPI_Start', kind: mpi, comm: start}
  - {matches: '(?i)^MPI_Neighbor_', kind: mpi, comm: neighbours}
  - {matches: '(?i)^MPI_(All(reduce|gather|toall)|Barrier|Reduce_scatter)', kind: mpi, comm: collective}
  - {matches: '(?i)^MPI_(Bcast|Reduce$|Gather|Scatter|Scan|Exscan)', kind: mpi, comm: rooted}
  - {matches: '(?i)^MPI_Sendrecv', kind: mpi, comm: exchange}
  - {matches: '(?i)^MPI_[BRS]?send$', kind: mpi, comm: send}
  - {matches: '(?i)^MPI_M?recv$', kind: mpi, comm: receive}
  - {matches: '(?i)^MPI_I[brs]?send$', kind: mpi, comm: post_send}
  - {matches: '(?i)^MPI_Im?recv$', kind: mpi, comm: post_receive}
  - {matches: '(?i)^MPI_Wait', kind: mpi, comm: wait}
  - {matches: '(?i)^MPI_Test', kind: mpi, comm: wait, effect: polls}
  - {matches: '(?i)^MPI_', kind: mpi}

  - {matches: '^omp parallel$', kind: openmp}

os_calls:
  - {matches: '^(futex|pthread_(cond|mutex|rwlock|barrier|join)|sem_(timed|clock)?wait|ioctl|WaitFor)', waits_for: thread}
  - {matches: 'sleep$|^sched_yield$|^Sleep', waits_for: time}
  - {matches: '^(epoll_p?wait|p?poll|p?select|accept|recv|send|connect)', waits_for: network}
  - {matches: '^(fcntl|flock|lockf)', waits_for: file_lock}
  - {matches: '^(p?(read|write)|f?open|f(read|write|gets|flush|close|sync)|[fl]?stat)', waits_for: file}
