"""One rank of a job in 12 lanes. It logs its batches, saves at step 3, and may then be killed."""

import json
import os
import signal
import sys
from pathlib import Path

import headrace as hr


def build(folder, rank=None, world_size=None):
    def documents(name):
        rows = hr.read_jsonl(folder / f"{name}-*.jsonl", shuffle_files=True, seed=0)
        kept = rows.split_by_rank(rank, world_size, lanes=12).filter(hr.col("ids").length() != 2)
        return kept.shuffle(5).repeat()

    mixture = hr.Dataset.sample_from_datasets([documents("web"), documents("code")], [3, 1])
    rows = mixture.pack("ids", 6).map(hr.col("ids"))
    noisy = rows.random_map(lambda ids, rng: ids * 10 + rng.integers(10))
    return noisy.batch(24 // (world_size or int(os.environ["WORLD_SIZE"]))).take(10)


if __name__ == "__main__":
    folder, rank, world_size = Path(sys.argv[1]), os.environ["RANK"], os.environ["WORLD_SIZE"]
    batches, saved = iter(build(folder)), sorted(folder.glob("checkpoint/*"))
    if resumes := sys.argv[2] == "resume":
        batches.load_state_dict(hr.merge_states(json.loads(path.read_text()) for path in saved))
    with open(folder / f"log-{rank}-of-{world_size}", "w") as log:
        for step, batch in enumerate(batches, 1):
            print(batch.tolist(), file=log, flush=True)
            if not resumes and step == 3:
                (folder / "checkpoint" / rank).write_text(json.dumps(batches.state_dict()))
            if not resumes and step == 4 + int(rank):
                os.kill(os.getpid(), signal.SIGKILL)
