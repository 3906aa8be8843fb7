# Kernels and code that have a faster replacement. The shares of time that a fix leaves come from the recorded pairs in
# fixtures/truth-libraries.yaml; an entry without `likely` has no pair, or a gain that depends on the program.
knowledge: 1

slow_paths:
  - name: indexing-backward
    kind: kernel
    same_work: true
    matches: 'indexing_backward_kernel'
    beside: 'RadixSort|direct_copy_kernel'
    longer_than: 100us
    title: The gradient of `table[index]` adds up repeated indices one after another
    why: Indexing with a tensor takes this path in the backward pass, and so do index_put_(accumulate=True) and, in deterministic mode, index_add_ and scatter_add_.
    fix: Use torch.nn.functional.embedding(index, table) or table.index_select(0, index). If the program sets torch.use_deterministic_algorithms(True), turn that off.
    recipe: embedding-lookup
    risk: The gradients are summed in another order, which differs from run to run.
    at_worst: 50%
    likely: 4%
  - name: bluestein-fft
    kind: kernel
    matches: '(?i)bluestein'
    longer_than: 20us
    title: The FFT's length has a large prime factor
    why: cuFFT then uses Bluestein's algorithm, which takes several transforms of more than twice the length.
    fix: Pad to the next length that is a product of 2, 3, 5 and 7, as scipy.fft.next_fast_len gives it.
    risk: Padding changes the spacing of the frequencies. For a convolution, cut the result back.
    at_worst: 55%
    likely: 30%
    at_best: 15%
  - name: depthwise-nchw
    kind: kernel
    same_work: true
    matches: 'conv_depthwise[23]d_'
    longer_than: 50us
    title: Depthwise convolutions run in PyTorch's own kernels, and not in cuDNN's
    why: PyTorch gives a depthwise convolution to cuDNN only for channels-last tensors, or for some shapes in float16.
    fix: Call `.to(memory_format=torch.channels_last)` on the model and on its input, and run it in 16 bits.
    risk: .view() fails on such tensors where .reshape() works, and 16 bits change numerics.
    at_worst: 90%
    likely: 30%
    at_best: 10%
  - name: upsampling-nchw
    kind: kernel
    same_work: true
    matches: 'upsample_bilinear2d_out_frame'
    longer_than: 200us
    title: Interpolation in NCHW has one thread for each pixel, which loops over all images and channels
    why: With many channels and small maps, that leaves most of the GPU idle. The channels-last kernel has a thread for each element.
    fix: Pass a channels-last tensor, with `.contiguous(memory_format=torch.channels_last)`.
    risk: .view() fails on such tensors where .reshape() works.
    at_worst: 90%
    likely: 15%
    at_best: 3%
  - name: bicubic-upsampling
    kind: kernel
    same_work: true
    matches: 'upsample_bicubic2d_out_frame\b'
    longer_than: 200us
    title: Bicubic interpolation has one thread for each pixel, which loops over all images and channels
    why: With many channels and small maps, that leaves most of the GPU idle. Bilinear interpolation has a kernel with a thread for each element.
    fix: If bilinear interpolation serves, use mode="bilinear" on a tensor made with `.contiguous(memory_format=torch.channels_last)`.
    risk: The outputs change, so a trained model has to be evaluated again. .view() fails on such tensors where .reshape() works.
    at_best: 3%
  - name: cdist-direct
    kind: kernel
    same_work: true
    matches: 'cdist_kernel_cuda_impl.*::two'
    longer_than: 100us
    title: torch.cdist computes each distance on its own, and not through a GEMM
    why: It does so with compute_mode="donot_use_mm_for_euclid_dist", or when both inputs have at most 25 rows.
    fix: Pass compute_mode="use_mm_for_euclid_dist".
    risk: Distances near zero lose precision.
    at_worst: 30%
    likely: 3%
  - name: cdist-other-norm
    kind: kernel
    same_work: true
    matches: 'cdist_(backward_)?kernel_cuda_impl'
    longer_than: 100us
    title: torch.cdist with this norm gives a whole block to each distance
    why: Only the Euclidean distance can go through a GEMM.
    fix: Use p=2 if it serves, or write the difference and the sum inside torch.compile, which fuses them.
    risk: Another norm gives other distances.
  - name: full-sort
    kind: kernel
    matches: 'DeviceSegmentedRadixSortKernel|radixSortKVInPlace|bitonicSortKVInPlace'
    beside: 'fill_reverse_indices|sort_postprocess|fill_index_and_segment'
    longer_than: 200us
    title: Whole rows are sorted
    why: sort, argsort, quantile and top-p sampling order every element. The trace cannot show how much of the result is used.
    fix: If only the first few are used, call torch.topk. For a quantile, call torch.kthvalue.
    risk: Ties may come in another order. kthvalue gives one of the values, where quantile interpolates between two.
    at_best: 10%
  - name: outer-scan
    kind: kernel
    same_work: true
    matches: 'tensor_kernel_scan_outer_dim'
    longer_than: 500us
    title: cumsum along an outer dimension has one thread for each column
    why: Each thread walks its whole column, so a long and narrow tensor leaves the GPU nearly empty.
    fix: Keep the long dimension last and scan that, as in x.t().contiguous().cumsum(-1).
    risk: The sums are formed in another order.
    at_worst: 70%
    likely: 3%
  - name: svd
    kind: kernel
    matches: 'gesvd|svd_(column|row)_rotate'
    beside: 'geqr|orgqr|ormqr|larf'
    reach: 1000
    title: A full SVD is computed, in many sweeps
    why: cuSOLVER's Jacobi method iterates over all pairs of columns, and gives every singular vector.
    fix: For the leading components, call torch.svd_lowrank or torch.pca_lowrank. For least squares, call torch.linalg.lstsq or solve in place of pinv.
    risk: The low-rank method is randomized, and approximate.
    at_best: 2%
  - name: eigendecomposition
    kind: kernel
    matches: '\b(syevj|sytrd|latrd|laed\d|steqr|stedc)'
    title: A full eigendecomposition is computed
    why: It takes many dependent passes over the matrix, which leave most of the GPU idle.
    fix: For a few eigenpairs, call torch.lobpcg. For a solve or a determinant of a positive definite matrix, use torch.linalg.cholesky.
    risk: lobpcg is iterative, and approximate.
  - name: lu-factorization
    kind: kernel
    matches: '(?i)getrf|getf2'
    beside: 'trsm|laswp|ipiv'
    reach: 50
    title: A matrix is factorized each time, by inverse, solve or det
    why: Pivoting is serial work, and an inverse takes three times the arithmetic of the factorization.
    fix: If the matrix stays the same, factorize it once with lu_factor or cholesky, and call lu_solve or cholesky_solve. Call solve in place of an inverse and a product.
    risk: Cholesky needs a positive definite matrix.
  - name: coo-coalesce
    kind: kernel
    matches: 'coalesceValuesKernel'
    beside: 'MergeSort|thrust::|Unique|CooToCsr|coo_to_csr'
    reach: 50
    longer_than: 50us
    title: A sparse COO tensor is sorted and merged each time that it is used
    why: Each operation first coalesces a tensor that is not marked as coalesced, and then throws the result away.
    fix: Call `.coalesce().to_sparse_csr()` once, before the loop.
    risk: The entries must stay the same from step to step.
    at_worst: 50%
  - name: edge-messages
    kind: kernel
    matches: '_scatter_gather_elementwise_kernel<.*ReduceAdd|indexFuncLargeIndex<.*ReduceAdd|_scatter_kernel<.*ScatterAddOp'
    beside: 'vectorized_gather_kernel|indexSelectLargeIndex|index_elementwise_kernel|_scatter_gather_elementwise_kernel'
    longer_than: 300us
    title: scatter_add_ or index_add_ adds up its terms with atomics
    why: The gradients of gather and index_select run them too. On whole rows, that is a sparse matrix product that passes all its terms through memory.
    fix: If whole rows are added and the indices stay the same, build a sparse CSR matrix once and multiply by it. If the program uses PyTorch Geometric, pass that as adj_t in place of edge_index, as ToSparseTensor(layout=torch.sparse_csr) makes it.
    risk: It works only where each term is a row times a weight, and gains nothing if the matrix is built anew in each step.
    at_best: 8%
  - name: large-logits
    kind: kernel
    matches: 'cunn_SoftMax(Forward|Backward)\w*<.*LogSoftMax'
    beside: 'copy_kernel_cuda|FillFunctor'
    longer_than: 500us
    title: The loss passes the whole matrix of logits through memory several times, in float32
    why: Cross entropy casts the logits, takes their log-softmax and fills a gradient of the same size, each in a kernel of its own.
    fix: Put the cast and the loss in a function under torch.compile, which fuses them, or use a fused linear cross entropy such as Liger's.
    recipe: compiled-loss
    risk: Each new shape compiles again, and the last bits of the loss differ.
    at_worst: 60%
    likely: 20%
    at_best: 10%
  - name: histogram-atomics
    kind: kernel
    matches: 'kernelHistogram1D'
    longer_than: 500us
    title: bincount or histc adds to few bins with atomics
    why: Threads that hit the same bin take turns.
    fix: Count a sample of the values, or count less often.
    risk: A sample gives only approximate counts.
  - name: adaptive-pooling
    kind: kernel
    same_work: true
    matches: 'adaptivemaxpool|adaptivemaxgradinput|adaptive_average_(pool|gradinput)\b'
    longer_than: 200us
    title: Adaptive pooling runs in its general kernel
    why: It works out each window anew, and gives each plane only one block.
    fix: For one value in each channel, call x.amax((2, 3)) or x.mean((2, 3)). Where the sizes divide, use max_pool2d or avg_pool2d.
    risk: amax shares the gradient among equal maxima.
  - name: native-ctc
    kind: kernel
    same_work: true
    matches: 'ctc_loss_(log_alpha|backward)\w*_kernel'
    longer_than: 200us
    title: The CTC loss runs in PyTorch's own kernels, and not in cuDNN's
    why: cuDNN takes it only with blank=0, concatenated int32 targets of at most 256 labels, and all inputs at full length.
    fix: Pass the targets and lengths in that form.
    risk: Padding the inputs to one length changes the loss.
  - name: bitsandbytes
    kind: kernel
    matches: 'kDequantizeBlockwise|kInt8VectorQuant|kdequant_mm_int32|kDoubleRowColQuant'
    title: bitsandbytes converts the weights or activations for every GEMM
    why: load_in_4bit and load_in_8bit save memory, and pay for that with a conversion in each layer.
    fix: If the model fits, load it in bfloat16. Otherwise use a format with fused kernels, such as AWQ, GPTQ or FP8.
    risk: In bfloat16 the weights take two to four times the memory.
  - name: cupy-reduction
    kind: kernel
    same_work: true
    matches: '^cupy_(sum|mean|max|min|argmax|argmin|var_core)\w*$'
    longer_than: 1ms
    title: A CuPy reduction runs in its general kernel, and not in CUB's
    why: CUB takes it only if the reduced axes are contiguous in memory and CUPY_ACCELERATORS allows it.
    fix: Lay the array out so that the reduced axis is the last, or reduce with a matrix product.
    risk: The sums are formed in another order.
  - name: cupy-scatter-add
    kind: kernel
    matches: '^cupy_scatter_add$'
    longer_than: 500us
    title: cupy.add.at adds to few places with atomics
    why: Threads that hit the same place take turns.
    fix: Use cupy.bincount with weights or, for sorted keys, cupy.add.reduceat.
    risk: The sums are formed in another order.

  - name: loader-restart
    kind: host
    matches: '_shutdown_workers \(dataloader\.py|(start \(process|__init__ \(synchronize)\.py.* < __init__ \(dataloader\.py|(^|popen_\w+\.py:\d+\) < )__init__ \(dataloader\.py:\d+\) < _get_iterator'
    title: A DataLoader's workers are started again for each epoch
    why: A DataLoader starts its workers anew for each epoch, or each call of iter().
    fix: Pass persistent_workers=True, and make the iterator once for each epoch.
    recipe: persistent-workers
    risk: The workers keep their copy of the dataset, so changes to it no longer reach them.
    at_worst: 50%
    likely: 10%
  - name: process-start
    kind: host
    matches: '_launch \(popen_\w+\.py|_execute_child \(subprocess\.py'
    title: Processes are started in the loop
    why: Forking copies the page tables of a process that holds a framework, and spawning imports everything again.
    fix: Start the processes or their pool once, before the loop, and send them the work.
    risk: They keep their memory and their state between tasks.
  - name: model-built
    kind: host
    matches: 'reset_parameters \((linear|conv|sparse|rnn)\.py|(kaiming|xavier|trunc)_\w+ \(init\.py|from_pretrained \((modeling_utils|auto_factory|pipeline_utils)\.py'
    title: A model or layer is built and initialized in the loop
    why: Its weights are drawn or loaded on the host each time, and then sent to the GPU.
    fix: Build it once, before the loop, and keep it on the GPU.
    risk: It then keeps its state and its memory between uses.
    at_worst: 30%
    likely: 0%
  - name: deep-copy
    kind: host
    matches: 'deepcopy \(copy\.py'
    title: copy.deepcopy runs in the loop
    why: It rebuilds every Python object, and copies the tensors one by one.
    fix: Make the copy once, and update it in place with torch._foreach_copy_ under torch.no_grad(), or only every so many steps.
    risk: Whatever holds the copy sees the update.
    at_worst: 50%
    likely: 5%
  - name: checkpoint-written
    kind: host
    matches: '(_save|_legacy_save|save) \(serialization\.py|save_file \(torch\.py|_atomic_save \(cloud_io\.py'
    title: The GPU waits while a checkpoint is saved
    why: torch.save downloads each tensor and writes it before the next step can begin.
    fix: Save less often, or copy the tensors to the host and write them from a background thread, as torch.distributed.checkpoint.async_save does.
    risk: The copy takes host memory, and a crash loses what was not yet written. In a distributed job, async_save raises unless the process group has backend="cpu:gloo,cuda:nccl".
    at_worst: 50%
    likely: 0%
  - name: state-dict
    kind: host
    matches: '\b(state_dict|_save_to_state_dict) \(module\.py'
    title: state_dict() walks the whole model, again and again
    why: Each call visits every module. A loop over the parameters that calls it, as an EMA update often does, takes quadratic time.
    fix: Get the lists of tensors once, out of the loop, and update them together with torch._foreach_lerp_ or torch._foreach_copy_, under torch.no_grad().
    recipe: foreach-average
    risk: The lists go stale if parameters are replaced.
    at_worst: 30%
    likely: 0%
  - name: jit-tracing
    kind: host
    matches: 'trace_to_jaxpr\w* \(|_create_pjit_jaxpr \(|lower_jaxpr_to_module \('
    title: JAX traces a function again in each step
    why: jax.jit finds its cache by the function object and the static arguments, so a new lambda or closure misses it. So do grad, vmap and scan outside jit.
    fix: Define the function once, wrap the whole step in jax.jit outside the loop, and pass what changes as arrays.
    recipe: jax-jit
    risk: The step must be a pure function.
  - name: metrics-on-host
    kind: host
    matches: '\((_classification|_ranking|_regression)\.py.* < wrapper \(_param_validation\.py'
    title: Metrics are computed with scikit-learn in the loop
    why: That downloads the predictions, and then validates and counts them on one core.
    fix: Accumulate the counts on the GPU, as torchmetrics does, and compute the metric once for each epoch.
    risk: The value is no longer there after each step.
    at_worst: 30%
    likely: 0%
  - name: logging
    kind: host
    matches: 'add_(histogram|images?|figure|video) \(writer\.py|\((wandb_run|wandb_torch)\.py|savefig \((figure|pyplot)\.py|\(_tensor_str\.py'
    title: Histograms, images or tensors are logged in the loop
    why: They are downloaded, formatted and written while the GPU has nothing to do.
    fix: Log them only every few hundred steps, and log scalars otherwise.
    risk: The log gets coarser.
  - name: tokenizing
    kind: host
    matches: '\b(_(batch_)?encode_plus|tokenize|_?(batch_)?decode) \(tokenization_\w+\.py'
    title: The GPU waits while text is tokenized or decoded
    why: That runs on the host, between two steps.
    fix: Take this out of the loop. Tokenize the texts once beforehand, and decode the results at the end.
    risk: The tokens have to be stored.
  - name: image-decoding
    kind: host
    # Images are also saved, or transformed on the GPU, so these count only while a DataLoader makes a sample.
    matches: '\((Image|ImageFile|JpegImagePlugin|_functional_pil|_color|_geometry|_functional_tensor)\.py.* < fetch \(fetch\.py'
    title: The GPU waits for data loading, as the main process decodes and transforms the images
    why: Decoding and augmenting one image after another takes longer than the GPU needs for the batch.
    fix: Give the DataLoader workers, with num_workers=8, or as many as prepare a batch in the time of a step.
    recipe: loader-workers
    risk: Each worker yields all of an IterableDataset unless that shards itself by get_worker_info().
    at_worst: 50%
    likely: 0%
  - name: data-frame-rows
    kind: host
    matches: '\b(iterrows|_ixs) \(frame\.py|_getitem_axis \(indexing\.py|fast_xs \(managers\.py'
    title: The GPU waits while rows are read from a pandas DataFrame one by one
    why: Each row is built as a Series, which takes tens of microseconds.
    fix: Convert the columns to arrays or tensors once, and index those with the whole batch.
    risk: The columns then need one type each.
  - name: data-parallel
    kind: host
    # Composable DDP has its hooks in a replicate.py too.
    matches: '\b(replicate|_broadcast_coalesced_reshape) \(replicate\.py|\((parallel_apply|scatter_gather)\.py'
    title: DataParallel copies the model to each GPU in every step, from one process
    why: Its threads also take turns on Python's GIL.
    fix: Use DistributedDataParallel, with one process for each GPU.
    risk: Each process needs its own part of the data, as DistributedSampler gives it.
  - name: fft-plan
    kind: host
    matches: 'cufft(Make)?Plan|cufftXtMakePlan'
    title: A cuFFT plan is made in the loop
    why: Making a plan chooses and loads kernels, and allocates their work area.
    fix: Make the plan once for each size, and keep it.
    risk: A plan keeps its work area in GPU memory.
  - name: python-lists
    kind: host
    matches: '^aten::lift_fresh\b'
    title: The GPU waits while tensors are made from Python lists or arrays
    why: torch.tensor visits each element of a list as a Python object, and an array has to be filled before torch.from_numpy can take it.
    fix: Convert the data to one tensor before the loop, and take each batch from it by indexing or with torch.stack.
    risk: All of the data is then in memory, and a slice shares its memory with that tensor.

  - name: graph-break
    kind: sync
    # Code that is kept from compiling, such as torch.utils.checkpoint, has `_fn` of eval_frame.py on its stack.
    matches: 'torch_dynamo_resume_in|compile_wrapper \(eval_frame\.py|Torch-Compiled Region'
    title: A compiled function reads a value back, which breaks its graph
    why: .item(), or an `if` on a tensor, ends the compiled graph. Python then waits for the GPU, and enters the next piece.
    fix: Replace the branch with torch.where, and keep the values as tensors. TORCH_LOGS=graph_breaks lists the breaks, and fullgraph=True forbids them.
    risk: torch.where computes both branches.
  - name: validated-distribution
    kind: sync
    matches: '(__init__|_validate_sample) \(distribution\.py|aten::_is_all_true'
    title: torch.distributions checks its arguments, and waits for the answer
    why: Each distribution that is made, and each log_prob, reads a flag back from the GPU.
    fix: Call torch.distributions.Distribution.set_default_validate_args(False).
    risk: A NaN or a negative scale then passes unnoticed.
  - name: linalg-check
    kind: sync
    # eigh, svd, lstsq and pinv check for errors too, but have no form that does not.
    matches: 'aten::(linalg_(inv|solve|cholesky|lu_factor)|inverse)\b'
    title: A torch.linalg function waits for the GPU to check for errors
    why: inv, solve, cholesky and lu_factor read the solver's status back.
    fix: Call inv_ex, solve_ex, cholesky_ex or lu_factor_ex of torch.linalg, and check its `info` only now and then.
    risk: A singular matrix then gives NaN, and no exception.
  - name: repeat-interleave
    kind: sync
    matches: 'aten::repeat_interleave'
    title: repeat_interleave waits for the GPU to learn the size of its result
    why: With a tensor of counts, that size is their sum.
    fix: Pass output_size.
    risk: A wrong size is an assertion on the GPU.
  - name: masked-selection
    kind: sync
    matches: 'aten::(nonzero|masked_select|argwhere|index\b|index_put_|_?unique\w*|bincount)'
    title: Selecting by a mask waits for the GPU to learn the size of the result
    why: The size of x[mask], nonzero(), unique() and bincount() depends on the data, so the host reads it back.
    fix: Keep the shape fixed, with torch.where, masked_fill, a product with the mask, or scatter_add_ into a tensor of known size.
    risk: The fixed shape computes the masked elements too, and a NaN among them spreads through a product.
  - name: grad-scaler
    kind: sync
    matches: '_maybe_opt_step \(grad_scaler\.py'
    title: GradScaler waits for the GPU to learn whether a gradient overflowed
    why: Only a fused optimizer can skip the step by itself.
    fix: Create the optimizer with fused=True, or, on a GPU that has bfloat16, train in that, which needs no scaler.
    risk: The last bits of the results differ.
