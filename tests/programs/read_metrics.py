"""Reads Prometheus text files with the official client's parser, as one scrape, and prints JSON.

It fails if a series occurs twice, or if two files describe one metric differently, as
node_exporter would. The exit status is 77 if the parser is not installed.
"""

import json
import math
import sys
from pathlib import Path

try:
    from prometheus_client.parser import text_string_to_metric_families
except ImportError:
    sys.exit(77)


def samples_read(paths):
    samples, descriptions = {}, {}
    for path in paths:
        for family in text_string_to_metric_families(Path(path).read_bytes().decode()):
            description = (family.type, family.documentation)
            assert descriptions.setdefault(family.name, description) == description, family.name
            assert family.documentation, f"{family.name} has no help"
            for name, labels, value, *_ in family.samples:
                series = (name, *sorted(labels.items()))
                assert series not in samples, f"{series} occurs twice"
                assert not math.isnan(value), series
                samples[series] = labels | {"name": name, "value": min(value, sys.float_info.max)}
    return list(samples.values())


if __name__ == "__main__":
    print(json.dumps(samples_read(sys.argv[1:])))
