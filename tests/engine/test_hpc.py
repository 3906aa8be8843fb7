"""MPI, OpenMP, offload and unified memory."""

import pytest

import advisor
from tests.exports import CUPTI, H100, MS, Export, global_id, rules_of
from tests.synthetic import explain
from tests.traces import explained, unpacked

WAITS = "MPI_START_WAIT_EVENTS"


def ranks_of(folder, count):
    return [Export(folder / f"{rank}.sqlite", pid=100 + rank).rank(rank, of=count) for rank in range(count)]


def blocking(export, arrival, end):
    export.mpi("MPI_Allreduce", arrival, end, commHandle=1)


def neighbourhood(export, arrival, end):
    export.mpi("MPI_Neighbor_alltoallv", arrival, end, commHandle=1)


def posted(export, arrival, end):
    export.mpi("MPI_Iallreduce", arrival, arrival + 0.01, commHandle=1, requestHandle=5)
    export.mpi("MPI_Wait", arrival + 0.02, end, WAITS, requestHandle=5)


def every_test_recorded(export, arrival, end):
    export.mpi("MPI_Iallreduce", arrival, arrival + 0.01, commHandle=1, requestHandle=5)
    for tick in range(1, round((end - arrival) * 20) - 1):
        export.mpi("MPI_Test", arrival + tick / 20, arrival + tick / 20 + 0.01, WAITS)
    export.mpi("MPI_Test", end - 0.01, end, WAITS, requestHandle=5)


def last_test_recorded(export, arrival, end):
    export.mpi("MPI_Iallreduce", arrival, arrival + 0.01, commHandle=1, requestHandle=5)
    export.mpi("MPI_Test", end - 0.01, end, WAITS, requestHandle=5)


@pytest.mark.parametrize("meet", [blocking, neighbourhood, posted, every_test_recorded, last_test_recorded])
def test_a_late_rank_is_found_however_the_ranks_meet(tmp_path, meet):
    ranks = ranks_of(tmp_path, 4)
    for rank, export in enumerate(ranks):
        for step in range(10):
            start = 10.1 * step
            meet(export.range("step", start, start + 10.1), start + (10 if rank == 1 else 2), start + 10.1)
    report = ranks[0].explain(*ranks[1:])
    [finding] = report.findings
    assert (finding.rule, finding.subject.rank) == ("collective-straggler", 1)
    # Spread over four ranks, 8 ms become 2.
    assert finding.saving.estimate_ns == pytest.approx(60 * MS, rel=0.05)
    assert finding.saving.high_ns == pytest.approx(80 * MS, rel=0.05)


def test_work_between_a_post_and_its_test_is_no_wait(tmp_path):
    ranks = ranks_of(tmp_path, 2)
    for rank, export in enumerate(ranks):
        for start in range(0, 100, 10):
            last_test_recorded(export.range("step", start, start + 10), start + rank / 10, start + 10)
    assert ranks[0].explain(ranks[1]).healthy


def test_a_hang_names_the_call_of_each_rank():
    first = explained("hang.slow").findings[0]
    assert "rank 0 in `MPI_Send`; rank 1 in `MPI_Barrier`" in first.message


def test_a_hang_after_a_long_run_whose_calls_have_no_end(tmp_path):
    ranks = ranks_of(tmp_path, 2)
    for export, name in zip(ranks, ("MPI_Send", "MPI_Barrier"), strict=True):
        export.add("ANALYSIS_DETAILS", duration=25_000 * MS)
        for start in range(0, 20_000, 100):
            blocking(export, start + 99, start + 100)
        export.mpi(name, 20_050, None)
    assert "The job hangs" in ranks[0].explain(ranks[1]).findings[0].title


def test_work_between_distant_calls_is_no_start_up(tmp_path):
    ranks = ranks_of(tmp_path, 2)
    for export in ranks:
        export.mpi("MPI_Init", 0, 300, "MPI_OTHER_EVENTS").mpi("MPI_Gather", 1800, 1801, commHandle=1)
        export.mpi("MPI_Finalize", 1801, 1850, "MPI_OTHER_EVENTS")
    report = ranks[0].explain(ranks[1])
    assert report.window.duration_ns == pytest.approx(1501 * MS, rel=0.01)
    assert report.healthy


def test_file_io_is_no_communication():
    labels = {
        part.label for row in explained("locked_writes.slow").breakdown for part in row.parts if part.kind == "idle"
    }
    assert "file I/O" in labels


def test_samples_name_a_serial_section_and_a_region():
    assert explained("serial_sampled.slow").findings[0].subject.function == "assemble"
    assert rules_of(explained("serial_sampled.fixed")) == []
    named = advisor.explain(unpacked("serial_sampled.slow")).query("SELECT DISTINCT function FROM regions")
    assert list(named["function"]) == ["relax"]


def test_the_cost_of_recording_regions_is_taken_out():
    report = explained("row_regions.slow")
    assert report.unprofiled(report.steps.mean_ns) == pytest.approx(6.683 * MS, rel=0.15)


def test_the_page_draws_each_worker():
    assert advisor.explain(unpacked("serial_sampled.slow")).to_html().count('"OpenMP work"') > 8


def migrate(export, start, end, kind, cause=2, address=2**40):
    columns = {"bytes": 2**21, "copyKind": kind, "srcKind": 7, "dstKind": 7, "correlationId": 0}
    export.op("MEMCPY", start, end, stream=0, migrationCause=cause, virtualAddress=address, **columns)


def test_pages_that_go_back_and_forth_keep_their_syncs(export):
    owner = {"globalPid": global_id(export.pid), "address": 2**40}
    for start in (1 + step * 2 for step in range(60)):
        export.add("CUDA_UM_CPU_PAGE_FAULT_EVENTS", start=start * MS, CpuInstruction=export.string("fill"), **owner)
        migrate(export, start + 0.1, start + 0.6, kind=12)
        migrate(export, start + 0.9, start + 1.6, kind=11)
        export.kernel(start + 0.8, start + 1.98).call("cudaDeviceSynchronize_v3020", start + 0.81, start + 1.99)
    report = export.explain()
    assert "back and forth" in report.findings[0].title
    assert "sync-stall" not in [finding.rule for finding in report.all_findings]
    faults = advisor.explain(export.path).table("page_faults")
    assert (set(faults["function"]), faults["device"].isna().all()) == ({"fill"}, True)


@pytest.mark.parametrize("described", [True, False])
def test_a_migration_does_not_hide_a_kernel_of_one_thread(export, described):
    if described:
        export.add("TARGET_INFO_GPU", id=0, **H100)
    export.kernel(1, 25_001, gridX=1, blockX=1).call("cudaDeviceSynchronize_v3020", 1.1, 25_001.01)
    for page in range(200):
        migrate(export, 10 + 100 * page, 10.1 + 100 * page, kind=11, address=page << 21)
    report = export.explain()
    assert "too few threads" in report.findings[0].title
    assert report.share(report.findings[0].saving.estimate_ns) > 0.98
    assert len(export.tables[CUPTI + "MEMCPY"]) == len(advisor.explain(export.path).table("migrations"))


@pytest.mark.parametrize(
    ("kernel", "framework", "label"),
    [
        ("nvkernel_heat_step_F1L204_2", "openmp", "heat_step (line 204)"),
        ("__omp_offloading_fd00_1a2b_main_l31", "openmp", "main (line 31)"),
        ("relax$_omp_fn$0", "openmp", "relax"),
        ("jacobi_57_gpu", "openacc", "jacobi (line 57)"),
        ("Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<md::Force, Kokkos::RangePolicy<>>>", "kokkos", "md::Force"),
        ("_parallel_for_cuda(Int64, axpy, CuDeviceArray<Float64, 1, 1>)", "julia", "axpy"),
    ],
)
def test_an_offloaded_kernel_has_its_users_name_and_terms(kernel, framework, label):
    report = explain([{"repeat": 8, "kernel": "10ms", "name": kernel, "blocks": 4}])
    first = report.findings[0]
    assert (report.setup.framework, f"`{label}`" in first.title) == (framework, True)
    assert "at least as many blocks" not in first.fix
    assert "(line" not in first.ncu
    assert kernel.partition("(")[0].partition("<")[0].rpartition("::")[2].partition("$")[0] in first.ncu


def test_a_hang_with_most_ranks_in_one_collective(tmp_path):
    ranks = [Export(tmp_path / f"{rank}.sqlite", pid=100 + rank).rank(rank) for rank in range(4)]
    for rank, export in enumerate(ranks):
        for start in range(0, 200, 10):
            export.mpi("MPI_Allreduce", start + 9, start + 10)
        export.mpi("MPI_Send" if rank == 3 else "MPI_Barrier", 205, 30_000)
    first = ranks[0].explain(*ranks[1:]).findings[0]
    assert (first.rule, "rank 3 in `MPI_Send`" in first.message) == ("hang", True)
