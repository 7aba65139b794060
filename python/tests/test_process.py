"""How a job lives with the rest of its process: the GIL, signals and fork."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import dynpipe

JOBS = [dynpipe.components, lambda path: dynpipe.watch("components", path)]


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "edges")
    return tmp_path / "edges"


def test_python_runs_during_a_job_whose_workers_are_not_pinned(fifo):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(dynpipe.components, fifo)
        # This opens once the job has begun, which then waits for what is written.
        with open(fifo, "w") as edges:
            edges.write("1 2\n" * 100_000)
            for thread in os.listdir("/proc/self/task"):
                assert os.sched_getaffinity(int(thread)) == os.sched_getaffinity(0)
        assert job.result().count == 1


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("keeps_writing", [True, False])
def test_ctrl_c_stops_a_job_that_would_never_end(fifo, job, keeps_writing):
    interrupted = threading.Event()

    def write():
        with open(fifo, "wb", buffering=0) as edges:
            os.kill(os.getpid(), signal.SIGINT)
            try:
                while keeps_writing:
                    edges.write(b"1 2\n" * 1000)
            except BrokenPipeError:
                return  # The job has stopped reading.
            interrupted.wait()

    writer = threading.Thread(target=write)
    writer.start()
    with pytest.raises(KeyboardInterrupt):
        job(fifo)
    interrupted.set()
    writer.join()


def count_triangles():
    return dynpipe.triangles([1, 2, 3], [2, 3, 1]).count


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_jobs():
    assert count_triangles() == 1
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(count_triangles) == 1
