"""What the last check found, for as long as the takes that it was found in are unchanged."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from recognizer.diagnostics.checking import Finding
from recognizer.studio.catalogue import Take, digest, signature

Saved = dict[str, Any]


class Findings:
    """Ties findings to the takes that a corpus has at one time."""

    def __init__(self, root: Path, takes: Mapping[str, Take]) -> None:
        self._prefix, self._takes = f"{root}{os.sep}", takes
        self._by_place = {(t.utterance.path, t.utterance.start): t.id for t in takes.values()}
        self._paths = {path.removeprefix(self._prefix) for path, _ in self._by_place}
        self._by_word = defaultdict(list)
        for take in takes.values():
            self._by_word[take.word].append(take)

    def _basis(self, found: Saved) -> str:
        """Return what changes once a finding may no longer hold."""
        if not found["take"]:
            return signature(t for w in (found["word"], found["other"]) for t in self._by_word[w])
        has_other = found["other"] in self._paths or bool(self._by_word[found["other"]])
        return digest(found["take"] in self._takes, has_other)

    def _tied(self, found: Saved) -> Saved:
        found = found | {"other": found["other"] and found["other"].removeprefix(self._prefix)}
        return found | {"basis": self._basis(found)}

    def saved(self, findings: Iterable[Finding]) -> list[Saved]:
        return [
            self._tied(
                {
                    "kind": finding.kind,
                    "word": finding.word,
                    "take": self._by_place.get((finding.path or "", finding.start)),
                    "other": finding.other,
                    "message": finding.message.replace(self._prefix, ""),
                }
            )
            for finding in findings
        ]

    def holding(self, saved: Iterable[Saved]) -> list[Saved]:
        return [found for found in saved if found["basis"] == self._basis(found)]

    def migrated(self, outcome: Saved) -> Saved:
        """Convert what release 0.1.0 saved, which knew takes by their names, sizes and times."""
        ids = {}
        for take in self._takes.values():
            status, name = os.lstat(take.path), take.utterance.path[len(self._prefix) - 1 :]
            ids[digest(name, status.st_size, status.st_mtime_ns)] = take.id
        of_all = hashlib.sha256(" ".join(sorted(ids)).encode()).hexdigest()
        is_current = outcome.get("takes") == of_all
        findings = [
            self._tied(found | {"take": ids.get(found["take"])})
            for found in outcome["findings"]
            if found["take"] in ids or (is_current and not found["take"])
        ]
        trained_on = signature(self._takes.values()) if is_current else ""
        return {"findings": findings, "trained_on": trained_on}
