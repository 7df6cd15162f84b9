"""Runs a removal's job, and is killed just after it has deleted an object from the named store."""

import os
import signal
import sys
import uuid

from lakedock import storage
from spark_jobs.steps.attempt import begin_attempt
from spark_jobs.steps.runner import run_steps

if __name__ == "__main__":
    job_id, fatal = uuid.UUID(sys.argv[1]), getattr(storage, sys.argv[2])()
    delete = storage.LocalStore.delete

    def delete_and_die(store, key):
        delete(store, key)
        if store.root == fatal.root:
            os.kill(os.getpid(), signal.SIGKILL)

    storage.LocalStore.delete = delete_and_die
    with begin_attempt(job_id) as attempt:
        run_steps(attempt)
