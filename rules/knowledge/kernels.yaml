# What a kernel is, by its name. In each table the first entry that matches counts.
knowledge: 1

families:
  - {name: collective, matches: '^nccl([A-Z]|$)|^nvshmem|deep_ep::|cross_device_reduce|(one|two)_shot_all_reduce'}
  # Inductor names these after the operators around them, which may be convolutions or attention.
  - {name: fused, matches: '^triton_(poi|red|per)_'}
  # FlashInfer and vLLM keep these beside their attention kernels, and name them for those.
  - {name: reduction, matches: '(?i)flashinfer::(norm|sampling)::|flashinfer\w*(rmsnorm|layernorm|sampling)'}
  - {name: other, matches: '(?i)reshape_and_cache|concat_and_cache|flashinfer::.*(activation::|Rotary|Rope|AppendPaged|MergeState)|flashinfer\w*quantiz'}
  - {name: attention, matches: '(?i)flash(::|_?(fwd|bwd|forward|backward|decod|mla|infer))|fmha|sdpa|attention|attn'}
  # Alone, "conv" may stand for convection, convergence or conversion.
  - {name: convolution, matches: '(?i)convol|conv_?([123]d|depthwise|fwd|bwd|forward|backward|transpose)|(grouped_|naive_|asm)conv([^e]|$)|^conv$'}
  - {name: convolution, matches: '(\b|[_\d])(fprop|[dw]grad)([^a-z]|$)|(Fprop|[DW]grad)([^a-z]|$)|[wW]inograd|scudnn|fft2d_[rc]2[rc]|cutlass\w*::conv::'}
  # FBGEMM is a library of embedding kernels too, so its name alone tells nothing.
  - {name: gemm, matches: '(?i)(^b?|[^b]|[^f]b)gemm|gemv|nvjet|matmul|^triton_tem_|^Cijk_|wvSplitK|^Marlin(<|$)|machete::|fused_moe_kernel|fmoe_|^bmm_'}
  - {name: fused, matches: '^triton_\w+_fused|(^|_)fusion(_\d+)*$|cudnn::fusion::|multi_tensor_apply'}
  - {name: elementwise, matches: '(?i)at::native::.*elementwise_kernel'}
  - {name: elementwise, matches: '(?i)^cupy_\w+__\w+_\w+$|^cupy_(copy|multiply|add|subtract|true_divide)'}
  - {name: reduction, matches: '[rR]educe([^d]|$)|(?i:softmax|(layer|rms|batch|group|instance|l[12p])_?norm)|(\b|_)norm([^a-z]|$)|Norm([^a-z]|$)|^cupy_(sum|mean|max|min)'}

precisions:
  - {name: tf32, matches: 'tf32|tensorop_s1688|_s1688gemm_\d'}
  - {name: fp4, matches: '(?i)e2m1|fp4'}
  - {name: fp8, matches: '(?i)e4m3|e5m2|fp8|^nvjet_(sm\d+_)?[qr]|^Cijk_\w+_F8'}
  - {name: bf16, matches: '(?i)bf16|bfloat16|^nvjet_(sm\d+_)?t'}
  - {name: fp16, matches: '(?i)f16|fp16|hgemm|_h\d{3,5}(gemm|cudnn)|__half|\bhalf(2|_t)?\b|transpose\w*_half|^nvjet_(sm\d+_)?h'}
  - {name: fp64, matches: '[dz]gemm|f64|_d884|float64|complex128|<(c10::complex<)?double|unsigned int, double'}
  - {name: fp32, matches: 'sgemm|_scudnn_|f32f32_f32f32_f32|cf32cf32|simt_s|(grad\w*_engine\w*|winograd\w+|fft2d_\w+)<float'}

# Persistent kernels, such as nvjet's and CUTLASS's for Hopper, have a block for each SM, so their grids tell no size.
tiles:
  - {matches: 'cutlass_[78]\d_\w*gemm_(\w+_)?(?P<rows>\d+)x(?P<columns>\d+)_\d+x\d+_[nt]{2}'}
  - {matches: '^(volta|turing|ampere)_\w*gemm_([a-z]\w*?_)?(?P<rows>\d+)x(?P<columns>\d+)_'}
  - {matches: '^sm8\d_xmma_gemm_\w+_tilesize(?P<rows>\d+)x(?P<columns>\d+)x'}
  - {matches: 'GemmUniversal<cute::tuple<int, int, int, int>, \S+<\S+MainloopSm120.*?cute::tuple<cute::C<(?P<rows>\d{2,3})>, cute::C<(?P<columns>\d{2,3})>'}

# What a kernel is for, where a rule needs to know more than its family.
tasks:
  - {name: to_channels_last, matches: 'nchwToNhwc|batched_transpose'}
  - {name: to_channels_first, matches: 'nhwcToNchw'}
  - {name: channel_sums, matches: 'batch_norm_(backward|collect_statistics)_kernel|bn_(fw_tr|bw)_1C11'}
  - {name: channel_scaling, matches: 'batch_norm_transform_input_kernel|bn_fw_inf_1C11_kernel_NCHW'}
  - {name: log_softmax, matches: 'LogSoftMax|log_softmax|softmax_warp_\w+<.*, (\(bool\)1|true), (\(bool\)0|false)>'}
  - {name: softmax_backward, matches: '(?i)^[^(]*softmax_?(warp_)?backward'}
  - {name: softmax, matches: 'cunn_SoftMaxForward|softmax_warp_forward|triton_softmax|^triton_(red|per)_fused\w*_softmax'}
  - {name: sort, matches: '(?i)^[^(]*(sort|topk)'}
  - {name: select, matches: 'DeviceSelect|DeviceCompact|write_indices|cupy_nonzero|cupy_getitem_mask'}
  - {name: any, matches: '(\b|_)or_kernel_cuda'}
  - {name: unfold, matches: '\b(im2col|col2im|vol2col|col2vol)_kernel'}
  - {name: unaligned_by_one, matches: '(tensorop|wmma)\w*(f16|bf16)\w*_align1\b'}
  - {name: unaligned_by_two, matches: '(tensorop|wmma)\w*(f16|bf16)\w*_align2\b'}
  - {name: fused_update, matches: 'multi_tensor_apply_kernel<.*Fused'}
  - {name: foreach_update, matches: 'multi_tensor_apply_kernel<.*PointwiseOp.*divides'}
  - {name: foreach, matches: 'multi_tensor_apply_kernel'}
  - {name: update, matches: 'addcdiv_cuda_kernel'}
  - {name: choose_token, matches: 'ArgMaxOps'}
  - {name: concatenate, matches: 'CatArrayBatchedCopy|^cupy_concatenate'}
  - {name: flush_cache, matches: 'FillFunctor<int>'}
  - {name: recurrent_cell, matches: '(lstm|gru)_cell_forward'}
  - {name: embedding_gradient, matches: 'embedding_backward_feature_kernel|compute_grad_weight|sum_and_scatter'}
  - {name: training_only, matches: 'batch_norm_collect_statistics_channels_last|batch_norm_update_stats|fused_dropout_kernel|batchnorm_fwtr'}
  - {name: copy, matches: 'direct_copy_kernel'}
  - {name: experts, matches: '(\b|_)f?moe|Mo[eE]|MOE_|(?i)matmul_ogs|grouped_?gemm|GroupProblemShape|topk_?gating|deep_ep'}
  - {name: tuning, matches: 'Redzone|DelayKernel|xla_fp_comparison|redzone_checker'}
  # Runtimes and libraries give memory its first values with these.
  - {name: fill, matches: '^__pgi_uacc_cuda_fill|^__amd_rocclr_(fill|copy)Buffer|^memset(8|16|32)|generate_seed_pseudo|__uninitialized_fill|Kokkos::Impl::View(Fill|ValueFunctor)|distribution_elementwise_grid_stride_kernel.*(uniform|normal)_'}

patterns:
  # These Turing GPUs run the kernels of their generation, and yet have no tensor cores.
  - {name: no_tensor_cores, matches: 'GTX 16\d\d|\bMX ?[45]50\b|\bT([4-6][05]0|1[02]00|2000)\b'}
  # These PyTorch layers make their input contiguous in NCHW, so a channels-last model is copied at each of them.
  - {name: nchw_only_kernels, matches: 'at::native::.*(GroupNorm|ComputeInternalGradients|ComputeFusedParams|(reflection|replication)_pad|im2col|col2im)'}
  - {name: nchw_only_operators, matches: '^aten::(group_norm|instance_norm|pixel_(un)?shuffle|channel_shuffle)$'}
  # CuPy's SciPy routines, the kernels that PyTorch compiles at run time, and the optimizers of Apex and DeepSpeed.
  - {name: framework_kernels, matches: '^cupyx_|^\w+_vectorized\d_kernel$|^(void )?multi_tensor_apply_kernel<TensorListMetadata'}
  # Autocast runs these in float32.
  - {name: float32_only_kernels, matches: '(?i)softmax|layer_?norm|group_?norm|GammaBetaBackward|RowwiseMoments|nll_loss'}
  # FlashAttention 2, from its own package or PyTorch's copy. Its kernels for decoding are bound by memory, and left out.
  - {name: ampere_attention, matches: '(^|::| )flash_(fwd|bwd_dq_dk_dv_loop\w*)_kernel\b'}
  # These unpack quantized weights for a plain GEMM.
  - {name: unpacking_kernels, matches: '(?i)dequant|\breconstruct\w*_kernel'}
  - {name: compiled_kernels, matches: '^triton_(poi|red|per|tem|for)_'}

# Their makers have tuned these kernels, and a user cannot change them. A pattern starts at the namespace or the name, as a
# user's kernel may have a library's types among its arguments, and asks for more than a word such as maxwell or magma.
libraries:
  - {name: MIOpen, matches: '^(?i:miopen)|^igemm_(fwd|bwd|wrw)_gtc|^naive_conv_\w*(fwd|bwd|wrw)_n[cdhw]{3,4}_|^Sp3Asm'}
  - {name: MIOpen, matches: '^batched_transpose_\d+x\d+_|^SubTensorOpWith(Scalar|SubTensor|CastTensor)\dd|^Im[23]d2Col|^Col2Im[23]d'}
  - {name: hipBLASLt, matches: '^(Custom_)?Cijk_'}
  - {name: Composable Kernel, matches: '^(ck|ck_tile|aiter)::|^_ZN2ck|^kernel_\w+<ck::|^paged_attention_ll4mi_QKV'}
  # TensorRT's kernels are otherwise named like those of cuDNN and cuBLAS.
  - {name: TensorRT, matches: 'xmma_\w+_trt$|^trt_(volta|turing|ampere)_|^__myl_|^cuInt8::'}
  - {name: cuDNN, matches: '^\w*cudnn\w*::|^(_5x_)?cudnn|\bcudnn\w+Struct[,)]|^\w+_[a-z]\d*cudnn_\w*\d+x\d+|::unpack_cudnn\b'}
  - {name: cuDNN, matches: '^implicit_convolve\w*_[sdh]gemm|xmma_(fprop|dgrad|wgrad)|^[dw]grad\w*_engine|^fft2d_[rc]2[rc]_\d+x\d+|^(nchwToNhwc|nhwcToNchw|nhwcAddPadding)Kernel|^tensorTransformGeneric'}
  - {name: cuDNN, matches: '^(precomputed|explicit)_convolve\w*_[sdh]gemm<|^convolve_common_engine_|^flip_filter<\w+, \w+>|^winograd(Forward|Wgrad)\w+\dx\d<'}
  - {name: FlashAttention, matches: '^(\w+_)?flash::|^flash_(fwd|bwd)(_\w*kernel|$)|^cutlass::device_kernel<flash::'}
  - {name: FlashInfer, matches: '^[\w:]*flashinfer'}
  - {name: CUTLASS, matches: '^(_ZN\d+|kernel_)?cutlass(\w*::|\d|_(\d|kernel_|tensorop|simt|wmma|sm\d))|^fmha(_cutlass|_v2_|Sm\d)|::prepare_grouped_gemm_data<'}
  - {name: cuBLAS, matches: '^nvjet_|(^|_)xmma_|^cublas|\bcublas(Gemv|\w+Params)\w*<|internal::gemvx::|^epilogue::impl::|^(gemv2[NT]|gemvNSP|gemmk1|gemmSN_\w\w|splitKreduce)_kernel'}
  - {name: cuBLAS, matches: '^(maxwell|pascal|volta|turing|ampere)_\w*gemm\w*_\d+x\d+|^magma_[sdcz]gemmEx_kernel'}
  - {name: cuFFT, matches: '^cufft|^(\w+_bluestein|bluestein|regular|vector|prime)_fft\w*<'}
  - {name: cuSPARSE, matches: '^cusparse|\bcusparse(::|\w+Params)'}
  - {name: cuSOLVER, matches: '^cusolver|^(gesvd|svd_\w+_rotate|geqr|getrf|potrf|syev|sytrd|orgqr|ormqr)'}
  - {name: MAGMA, matches: '^magmablas|^magma_[sdczh](gem[mv]|getf2|getrf|geqr|potf2|potrf|trs[mv]|trmm|syrk|herk|laswp|larf)|^[sdcz](ge|tr|sy|he|po|la)\w+[<(].*\bmagma_\w+_t\b'}
  - {name: CUB, matches: '^(\w+::)*cub::|^thrust::.*\bcub::'}
  - {name: Marlin, matches: '^(\w*marlin\w*|machete)::|^Marlin<'}
  - {name: DeepGEMM, matches: '^deep_gemm::'}
  - {name: TensorRT-LLM, matches: '^tensorrt_llm::|^moe::dev::|^bmm_\w+_sm\d+'}
  - {name: triton_kernels, matches: '^_(p_)?matmul_ogs'}
  - {name: AITER, matches: '^fmoe_|^_ZN5aiter'}
  - {name: Inductor, matches: '^triton_tem_'}
  - {name: XLA, matches: '^gemm_fusion'}

# Kernels that wait for other GPUs. A name such as block_all_reduce does not tell that, as it may mean the threads of a block.
collectives:
  - {library: NCCL, matches: '^nccl\w*SendRecv', comm: exchange}
  - {library: NCCL, matches: '^nccl\w*_ReduceScatter', comm: collective}
  - {library: NCCL, matches: '^nccl\w*_(Broadcast|Reduce)', comm: rooted}
  - {library: NCCL, matches: '^[nr]ccl([A-Z]|$)', comm: collective}
  - {library: NCCL, matches: '^msccl'}
  - {library: Transformer Engine, matches: '^userbuffers_\w*(sum|reduce|_ag|_rs)'}
  - {library: Transformer Engine, matches: '^kuserbuffers_(push|pull)(send)?recv', comm: exchange}
  - {library: TensorRT-LLM, matches: '^(oneshot|twoshot)_allreduce|^allreduce_fusion_kernel_(one|two)shot|^(one|two)shotAllreduce'}
  - {library: vLLM, matches: '^cross_device_reduce|^allreduce_prototype|^allreduce_fusion_kernel|^allReduceConvMix|^mnnvl_\w*(gather|reduce|barrier)'}
  - {library: SGLang, matches: '^(one|two)ShotAllReduce|^all_reduce_(\dshot|ring_simple|hier_ring)_|^(all_gather|reduce_scatter)_(push|pull|inbox)_kernel'}
  - {library: SGLang, matches: '^sglang::(\w*::|<unnamed>::)*(all_reduce|all_gather|reduce_scatter|nvlink_(push|pull))_'}
  - {library: symmetric memory, matches: '^(multimem|one_shot|two_shot)_\w*(all_reduce|all_gather|reduce_scatter)|^multimem_\w*(reduce|broadcast)'}
  - {library: symmetric memory, matches: '^c10d::symmetric_memory::[^<]*wait_signal', comm: exchange}
  - {library: symmetric memory, matches: '^c10d::(symmetric_memory|nccl_extension)::(<unnamed>::)?[^<]*(barrier|reduce|all_gather|all_to_all)'}
  - {library: symmetric memory, matches: '^(all_to_all_lsa|reduce_scatter_offset)_kernel'}
  # Of DeepEP's kernels, only the one that counts the tokens for each expert works alone.
  - {library: DeepEP, matches: '(deep_ep|dpsk::ep)::\w+::(dispatch|combine|notify|cached_|barrier|clean_)'}
  - {library: NVSHMEM, matches: '^(barrier|sync)_on_stream_kernel'}
  - {library: NVSHMEM, matches: '^nvshmemi_(\w*wait_until\w*_on_stream_kernel|proxy_\w*entrypoint)', comm: exchange}

# By the name that PyTorch gives it, or else by that of its call or kernel.
operations:
  - {name: reduce_scatter, matches: '(?i)reduce_?scatter|userbuffers_\w*_rs'}
  - {name: all_reduce, matches: '(?i)all_?reduce|cross_device_reduce'}
  - {name: all_gather, matches: '(?i)all_?gather|userbuffers_\w*_ag'}
  - {name: all_to_all, matches: '(?i)all_?to_?all|dispatch|combine'}
  - {name: broadcast, matches: '(?i)broadcast|bcast', comm: rooted}
  - {name: barrier, matches: '(?i)barrier'}
  - {name: reduce, matches: '(?i)reduce', comm: rooted}
  - {name: gather, matches: '(?i)gather', comm: rooted}
  - {name: scatter, matches: '(?i)scatter', comm: rooted}
  - {name: send_receive, matches: '(?i)send|recv', comm: exchange}
