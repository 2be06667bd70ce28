"""Twenty small projects, each with one planted CPU regression, for explanations.py.

Edits that are marked as decoys leave the speed alone.
"""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

# A path, a text in that file, and what replaces it. Replacing "" makes a new file.
Edit = tuple[str, str, str]


@dataclass(frozen=True)
class Planted:
    """A project with one suite, `bench`, of one case."""

    name: str
    kind: str
    files: dict[str, str]
    edits: list[Edit]

    def head(self) -> dict[str, str]:
        files = dict(self.files)
        for path, old, new in self.edits:
            text = files.get(path, "")
            if (count := text.count(old)) != 1:
                raise ValueError(f"{self.name}: {path} has {old!r} {count} times, not once")
            files[path] = text.replace(old, new)
        return files

    def accepts(self, row: dict[str, Any]) -> bool:
        """Whether this is a right first row."""
        raise NotImplementedError


@dataclass(frozen=True)
class OnCpu(Planted):
    causes: list[str]

    def accepts(self, row: dict[str, Any]) -> bool:
        return any(re.search(rf"\b{re.escape(cause)}\b", row["name"]) for cause in self.causes)


def kernel_suite(imports: str, set_up: str, call: str, build: str = "") -> dict[str, str]:
    body = textwrap.indent(textwrap.dedent(set_up).strip(), "    ")
    settings = f'build = "{build}"\n' if build else ""
    return {
        "kerneltrend.toml": f'[suites.bench]\npath = "bench.py"\n{settings}',
        "bench.py": f"import kerneltrend as kt\nimport {imports}\n\n\n@kt.kernel\n"
        f"def workload(ctx):\n{body}\n    return kt.Work(run=lambda: {call})\n",
    }


def program_suite(compiler: str, result: str, options: str = "") -> dict[str, str]:
    command = f"{{build}}/bench {options}".strip()
    return {
        "kerneltrend.toml": f'[suites.bench]\nbuild = "{compiler} -O2 -g -o {{build}}/bench"\n'
        f'command = "{command}"\nresult = "{result}"\n'
        + ('unit = "ms"\n' if result == "number" else "")
    }


# Pure Python

WORD_INDEX = """\
def tokenize(text):
    return [word.strip(".,").lower() for word in text.split()]

def drop_common(words, common):
    skipped = set(common)
    kept = []
    for word in words:
        if word not in skipped:
            kept.append(word)
    return kept

def stem(words):
    return [word[:-3] if word.endswith("ing") else word for word in words]

def postings(words):
    places = {}
    for place, word in enumerate(words):
        places.setdefault(word, []).append(place)
    return places

def build_index(text, common):
    return postings(stem(drop_common(tokenize(text), common)))
"""
list_for_set = OnCpu(
    "list_for_set",
    "Python",
    {"word_index.py": WORD_INDEX}
    | kernel_suite(
        "word_index",
        """
        endings = ["", "ing", "s,", "ed."]
        text = " ".join(f"Term{i * 37 % 501}{endings[i % 4]}" for i in range(7000))
        common = [f"term{i}" for i in range(40)]
        """,
        "word_index.build_index(text, common)",
    ),
    [("word_index.py", "set(common)", "sorted(common)")],
    causes=["drop_common"],
)

READINGS = """\
import functools

SCALES = {"m": 1.0, "km": 1000.0, "mm": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0}

@functools.cache
def unit_factor(unit):
    factor = 1.0
    for position, part in enumerate(unit.split("/")):
        name, _, power = part.partition("^")
        scale = SCALES[name] ** int(power or 1)
        factor *= 1 / scale if position else scale
    return factor

def read_lines(lines):
    readings = []
    for line in lines:
        number, unit = line.split()
        readings.append((float(number), unit))
    return readings

def to_si(readings):
    return [number * unit_factor(unit) for number, unit in readings]

def smooth(values):
    level, levels = 0.0, []
    for value in values:
        level += 0.1 * (value - level)
        levels.append(level)
    return levels

def render(values):
    return [f"{value:.3f}" for value in values]

def convert(lines):
    return render(smooth(to_si(read_lines(lines))))
"""
lost_cache = OnCpu(
    "lost_cache",
    "Python",
    {"readings.py": READINGS}
    | kernel_suite(
        "readings",
        """
        units = ["km/h^2", "m/s^2", "mm/min/s"]
        lines = [f"{i * 0.37:.2f} {units[i % 3]}" for i in range(3000)]
        """,
        "readings.convert(lines)",
    ),
    [
        ("readings.py", "@functools.cache\n", ""),
        # Decoys: shifted lines and a renamed function.
        ("readings.py", "import functools\n\n", ""),
        ("readings.py", "def render(", "def format_values("),
        ("readings.py", "return render(", "return format_values("),
    ],
    causes=["unit_factor"],
)

COMMAND_LINE = """\
def command_line(job):
    words = ["submit"]
    for key, value in job.items():
        words.append(f"--{key}={value}")
    return " ".join(words)
"""
JOB_QUEUE = f"""\
import copy

DEFAULTS = dict(queue="short", cores=1, memory=4, retries=0, image="base")

def parse(line):
    job = dict()
    for pair in line.split():
        key, _, value = pair.partition("=")
        job[key] = int(value) if value.isdigit() else value
    return job

def with_defaults(job):
    merged = copy.copy(DEFAULTS)
    merged.update(job)
    return merged

def validate(job):
    for key, default in DEFAULTS.items():
        if not isinstance(job[key], type(default)):
            raise TypeError(key)
    return job

{COMMAND_LINE}
def prepare(lines):
    return [command_line(validate(with_defaults(parse(line)))) for line in lines]
"""
deep_copy = OnCpu(
    "deep_copy",
    "Python",
    {"job_queue.py": JOB_QUEUE}
    | kernel_suite(
        "job_queue",
        'lines = [f"name=job{i} cores={i % 8 + 1} memory={i % 64}" for i in range(700)]',
        "job_queue.prepare(lines)",
    ),
    [
        ("job_queue.py", "copy.copy(", "copy.deepcopy("),
        # Decoy: a function moves to another file.
        ("job_queue.py", COMMAND_LINE + "\n", ""),
        ("job_queue.py", "import copy\n", "import copy\n\nfrom job_shell import command_line\n"),
        ("job_shell.py", "", COMMAND_LINE),
    ],
    causes=["with_defaults", "deepcopy"],
)

WAREHOUSE = """\
import logging

log = logging.getLogger("warehouse")
log.setLevel(logging.WARNING)

def describe(order):
    item, count, price = order
    return f"{item!r:>12} x {count:4d} at {price:8.2f}, {count * price:10,.2f} in all"

def read_orders(lines):
    orders = []
    for line in lines:
        item, count, price = line.split(";")
        orders.append((item, int(count), float(price)))
    return orders

def reserve(orders):
    reserved = {}
    for order in orders:
        if log.isEnabledFor(logging.DEBUG):
            log.debug("reserving %s", describe(order))
        reserved[order[0]] = reserved.get(order[0], 0) + order[1]
    return reserved

def charges(orders):
    return [round(count * price * (0.9 if count > 5 else 1), 2) for _, count, price in orders]

def invoice(amounts):
    return [f"{number}: {amount:.2f}" for number, amount in enumerate(amounts)]

def process(lines):
    orders = read_orders(lines)
    return reserve(orders), invoice(charges(orders))
"""
eager_logging = OnCpu(
    "eager_logging",
    "Python",
    {"warehouse.py": WAREHOUSE}
    | kernel_suite(
        "warehouse",
        'lines = [f"part{i % 90};{i % 9 + 1};{i % 70 + 0.99}" for i in range(2000)]',
        "warehouse.process(lines)",
    ),
    [("warehouse.py", "if log.isEnabledFor(logging.DEBUG):\n            log.debug", "log.debug")],
    causes=["reserve", "describe"],
)

FLOOD = """\
            seen.add(start)
            stack = [start]
            while stack:
                for other in self.neighbours[stack.pop()]:
                    if other not in seen:
                        seen.add(other)
                        stack.append(other)
"""
SOCIAL_GRAPH = f"""\
class Graph:
    def __init__(self, size, edges):
        self.edges = edges
        self.neighbours = [set() for _ in range(size)]
        for a, b in edges:
            self.neighbours[a].add(b)
            self.neighbours[b].add(a)
        self.degrees = [len(each) for each in self.neighbours]

    def volume(self):
        return sum(self.degrees)

    def centrality(self):
        volume = self.volume()
        scores = []
        for others in self.neighbours:
            reach = 0
            for other in others:
                reach += self.degrees[other]
            scores.append(reach / volume)
        return scores

    def triangles(self):
        count = 0
        for a, b in self.edges:
            count += len(self.neighbours[a] & self.neighbours[b])
        return count // 3

    def components(self):
        seen, count = set(), 0
        for start in range(len(self.neighbours)):
            if start in seen:
                continue
            count += 1
{FLOOD}        return count

def summarise(size, edges):
    graph = Graph(size, edges)
    return graph.centrality(), graph.triangles(), graph.components()
"""
invariant_in_loop = OnCpu(
    "invariant_in_loop",
    "Python",
    {"social_graph.py": SOCIAL_GRAPH}
    | kernel_suite(
        "social_graph",
        "edges = [(a, (a + step) % 700) for a in range(700) for step in (1, 2, 3, 50, 171)]",
        "social_graph.summarise(700, edges)",
    ),
    [
        ("social_graph.py", "reach / volume", "reach / self.volume()"),
        ("social_graph.py", "        volume = self.volume()\n", ""),
        # Decoy: an extracted helper, which takes nearly all of its caller's time.
        ("social_graph.py", FLOOD, "            self.flood(start, seen)\n"),
        (
            "social_graph.py",
            "    def components(",
            "    def flood(self, start, seen):\n"
            + textwrap.indent(textwrap.dedent(FLOOD), " " * 8)
            + "\n    def components(",
        ),
    ],
    causes=["centrality", "volume"],
)

SHEET = """\
def split_rows(text):
    return [[cell.strip() for cell in line.split(",")] for line in text.splitlines()]

def parse_cell(cell):
    return int(cell) if cell.isdigit() else cell

def typed_rows(rows):
    return [[parse_cell(cell) for cell in row] for row in rows]

def group_totals(rows):
    totals = {}
    for name, *numbers in rows:
        totals[name] = totals.get(name, 0) + sum(numbers)
    return totals

def align(rows):
    return [f"{name:<12}{a:>6}{b:>6}{c:>6}" for name, a, b, c in rows]

def tabulate(text):
    rows = typed_rows(split_rows(text))
    return group_totals(rows), align(rows)
"""
exceptions_as_tests = OnCpu(
    "exceptions_as_tests",
    "Python",
    {"sheet.py": SHEET}
    | kernel_suite(
        "sheet",
        r'text = "\n".join(f"town{i % 40}, {i}, {i % 97}, {i * 7 % 1000}" for i in range(1500))',
        "sheet.tabulate(text)",
    ),
    [
        (
            "sheet.py",
            "    return int(cell) if cell.isdigit() else cell\n",
            "    try:\n        return int(cell)\n    except ValueError:\n        return cell\n",
        )
    ],
    causes=["parse_cell"],
)

BOOKINGS = """\
def parse_slot(text):
    start, end = text.split("-")
    return int(start[:2]) * 60 + int(start[3:]), int(end[:2]) * 60 + int(end[3:])

def overlaps(a, b):
    return a[0] < b[1] and b[0] < a[1]

def is_taken(slot, booked):
    taken = False
    for booking in booked:
        if overlaps(slot, booking):
            taken = True
            break
    return taken

def demand(slots):
    wanted = [0] * 1440
    for start, end in slots:
        for minute in range(start, end):
            wanted[minute] += 1
    return wanted

def reply(slot, taken):
    hour, minute = divmod(slot[0], 60)
    return f"{hour:02d}:{minute:02d} is {'taken' if taken else 'free'}"

def answer(requests, booked):
    slots = [parse_slot(request) for request in requests]
    return demand(slots), [reply(slot, is_taken(slot, booked)) for slot in slots]
"""
lost_early_exit = OnCpu(
    "lost_early_exit",
    "Python",
    {"bookings.py": BOOKINGS}
    | kernel_suite(
        "bookings",
        """
        booked = [(start, start + 20) for start in range(0, 1440, 24)]
        times = [(i % 16, i * 7 % 40) for i in range(600)]
        requests = [f"{h:02d}:{m:02d}-{h:02d}:{m + 15:02d}" for h, m in times]
        """,
        "bookings.answer(requests, booked)",
    ),
    [
        ("bookings.py", "            break\n", ""),
        # Decoy: shifted lines.
        (
            "bookings.py",
            "def parse_slot(",
            "# Times are minutes since midnight.\n\ndef parse_slot(",
        ),
        ("bookings.py", "def demand(", "# How many requests cover each minute.\ndef demand("),
    ],
    causes=["is_taken", "overlaps"],
)

DECODE = """\
def decode(lines):
    return [float(line.partition("=")[2]) for line in lines]

"""
LOAD_MONITOR = f"""\
WINDOW = 16

{DECODE}def rolling_peaks(values):
    peaks = []
    for start in range(len(values) - WINDOW):
        peaks.append(max(values[start : start + WINDOW]))
    return peaks

def rolling_means(values):
    means = []
    for start in range(len(values) - WINDOW):
        means.append(sum(values[start : start + WINDOW]) / WINDOW)
    return means

def report(peaks, means):
    return ["%.2f %.2f" % pair for pair in zip(peaks, means)]

def digest(lines):
    values = decode(lines)
    return report(rolling_peaks(values), rolling_means(values))
"""
sort_for_maximum = OnCpu(
    "sort_for_maximum",
    "Python",
    {"load_monitor.py": LOAD_MONITOR}
    | kernel_suite(
        "load_monitor",
        'lines = [f"load={value:.5f}" for value in ctx.random(3000)]',
        "load_monitor.digest(lines)",
    ),
    [
        (
            "load_monitor.py",
            "max(values[start : start + WINDOW])",
            "sorted(values[start : start + WINDOW])[-1]",
        ),
        # Decoys: one function moves down, and another is renamed.
        ("load_monitor.py", DECODE, ""),
        ("load_monitor.py", "def digest(", DECODE + "def digest("),
        ("load_monitor.py", "def rolling_means(", "def moving_averages("),
        ("load_monitor.py", "rolling_means(values))", "moving_averages(values))"),
    ],
    causes=["rolling_peaks"],
)

# NumPy

DARKROOM = """\
import math

import numpy as np

def remove_banding(image):
    return image - image.mean(axis=0)

def blur(image):
    rows = image[:-2] + image[1:-1] + image[2:]
    return (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9

def tone_map(image, exposure):
    gain = math.sqrt(exposure)
    return np.tanh(gain * image).astype(np.float32, copy=False)

def histogram(image):
    return np.bincount((127 * image + 128).astype(np.uint8).ravel(), minlength=256)

def develop(image):
    return histogram(tone_map(blur(remove_banding(image)), 6.0))
"""
promoted_to_double = OnCpu(
    "promoted_to_double",
    "NumPy",
    {"darkroom.py": DARKROOM}
    | kernel_suite(
        "darkroom", 'image = ctx.random(512, 512).astype("float32")', "darkroom.develop(image)"
    ),
    [
        ("darkroom.py", "math.sqrt(", "np.sqrt("),
        ("darkroom.py", "import math\n\n", ""),
    ],
    causes=["tone_map"],
)

RAINFALL = """\
import numpy as np

def calibrate(days):
    return np.abs(days) * 25.4

def storage(days):
    levels = np.empty(days.shape)
    levels[0] = days[0]
    for day in range(1, len(days)):
        np.add(0.9 * levels[day - 1], days[day], out=levels[day])
    return levels[-1].copy()

def wet_days(days):
    return (days > 10).sum(axis=0)

def variability(days):
    return days.std(axis=0)

def season(raw):
    days = calibrate(raw)
    return storage(days), wet_days(days), variability(days)
"""
column_major = OnCpu(
    "column_major",
    "NumPy",
    {"rainfall.py": RAINFALL}
    | kernel_suite("rainfall", "raw = ctx.random(512, 768)", "rainfall.season(raw)"),
    [
        ("rainfall.py", "np.empty(days.shape)", 'np.empty(days.shape, order="F")'),
        # Decoy: a renamed function.
        ("rainfall.py", "def variability(", "def spread("),
        ("rainfall.py", ", variability(days)", ", spread(days)"),
    ],
    causes=["storage"],
)

RETRIEVAL = """\
import numpy as np

def whiten(vectors):
    return (vectors - vectors.mean(axis=0)) / vectors.std(axis=0)

def unit_rows(vectors):
    lengths = np.sqrt((vectors * vectors).sum(axis=1))
    return vectors / lengths[:, None]

def similarities(queries, items):
    return queries @ items.T

def best_five(scores):
    return np.argpartition(scores, -5, axis=1)[:, -5:]

def search(queries, items):
    return best_five(similarities(unit_rows(whiten(queries)), items))
"""
loop_over_rows = OnCpu(
    "loop_over_rows",
    "NumPy",
    {"retrieval.py": RETRIEVAL}
    | kernel_suite(
        "retrieval",
        "queries, items = ctx.random(1200, 64), ctx.random(128, 64)",
        "retrieval.search(queries, items)",
    ),
    [
        (
            "retrieval.py",
            "np.sqrt((vectors * vectors).sum(axis=1))",
            "np.apply_along_axis(np.linalg.norm, 1, vectors)",
        )
    ],
    causes=["unit_rows", "apply_along_axis", "norm"],
)

QUARTILES = """\
def quartiles(signal):
    ordered = np.sort(signal)
    return ordered[len(ordered) // 4 :: len(ordered) // 4][:3].copy()
"""
RECORDING = f"""\
import numpy as np

def join_chunks(chunks, gain):
    parts = []
    for chunk in chunks:
        parts.append(gain * chunk)
    return np.concatenate(parts)

def crossings(signal):
    return np.count_nonzero(np.diff(np.sign(signal)))

def energy(signal):
    return np.cumsum(signal * signal)[::1000].copy()

{QUARTILES}
def analyse(chunks):
    signal = join_chunks(chunks, 0.5)
    return crossings(signal), energy(signal), quartiles(signal)
"""
growing_array = OnCpu(
    "growing_array",
    "NumPy",
    {"recording.py": RECORDING}
    | kernel_suite("recording", "chunks = list(ctx.random(150, 600))", "recording.analyse(chunks)"),
    [
        ("recording.py", "parts.append(gain * chunk)", "joined = np.append(joined, gain * chunk)"),
        ("recording.py", "parts = []", "joined = np.empty(0)"),
        ("recording.py", "np.concatenate(parts)", "joined"),
        # Decoy: a function moves to another file.
        ("recording.py", QUARTILES + "\n", ""),
        ("recording.py", "as np\n", "as np\n\nfrom order_statistics import quartiles\n"),
        ("order_statistics.py", "", "import numpy as np\n\n" + QUARTILES),
    ],
    causes=["join_chunks", "append"],
)

RIDGE = """\
import numpy as np

def standardise(features):
    return (features - features.mean(axis=0)) / features.std(axis=0)

def normal_equations(features, targets):
    return features.T @ features + np.eye(features.shape[1]), features.T @ targets

def coefficients(gram, moments):
    return np.linalg.solve(gram, moments)

def errors(features, targets, weights):
    return np.abs(features @ weights - targets).mean(axis=0)

def fit(raw, targets):
    features = standardise(raw)
    weights = coefficients(*normal_equations(features, targets))
    return weights, errors(features, targets, weights)
"""
inverse_for_solve = OnCpu(
    "inverse_for_solve",
    "NumPy",
    {"ridge.py": RIDGE}
    | kernel_suite(
        "ridge",
        "raw, targets = ctx.random(1200, 200), ctx.random(1200, 4)",
        "ridge.fit(raw, targets)",
    ),
    [("ridge.py", "np.linalg.solve(gram, moments)", "np.linalg.inv(gram) @ moments")],
    causes=["coefficients", "inv"],
)

PITCH = """\
import numpy as np

def low_pass(sound):
    return np.convolve(sound, np.full(64, 1 / 64), mode="same")

def taper(sound):
    return (sound - np.median(sound)) * np.hanning(len(sound))

def autocorrelate(sound):
    size = 1 << (2 * len(sound) - 1).bit_length()
    spectrum = np.fft.rfft(sound, size)
    return np.fft.irfft(spectrum * spectrum.conj(), size)[: len(sound)]

def strongest_lags(correlation):
    return np.argsort(correlation[20:])[-8:] + 20

def periods(sound):
    return strongest_lags(autocorrelate(taper(low_pass(sound))))
"""
awkward_fft_length = OnCpu(
    "awkward_fft_length",
    "NumPy",
    {"pitch.py": PITCH}
    | kernel_suite("pitch", "sound = ctx.random(16001)", "pitch.periods(sound)"),
    [
        ("pitch.py", "1 << (2 * len(sound) - 1).bit_length()", "2 * len(sound) - 1"),
        # Decoy: an extracted helper.
        ("pitch.py", "(sound - np.median(sound))", "centre(sound)"),
        (
            "pitch.py",
            "def taper(",
            "def centre(sound):\n    return sound - np.median(sound)\n\ndef taper(",
        ),
    ],
    causes=["autocorrelate"],
)

# C and C++

LOG_SCAN = r"""#include <string.h>

void fold_case(char *line) {
    size_t length = strlen(line);
    for (size_t i = 0; i < length; i++)
        line[i] += (line[i] >= 'A' && line[i] <= 'Z') * 32;
}

unsigned count_words(const char *line) {
    unsigned words = 0;
    for (char last = ' '; *line; last = *line++) words += (last == ' ') & (*line != ' ');
    return words;
}

unsigned fingerprint(const char *line) {
    unsigned hash = 2166136261u;
    for (; *line; line++) hash = (hash ^ (unsigned char)*line) * 16777619u;
    return hash;
}

void tally_letters(const char *line, unsigned *counts) {
    for (; *line; line++) counts[(unsigned char)*line]++;
}

unsigned scan_log(const char *text, int lines, int width) {
    unsigned counts[256] = {0}, digest = 0;
    char line[256] = {0};
    for (int i = 0; i < lines; i++) {
        memcpy(line, text + i * width, width);
        fold_case(line);
        tally_letters(line, counts);
        digest += count_words(line) + fingerprint(line);
    }
    return digest + counts['e'];
}
"""
strlen_in_condition = OnCpu(
    "strlen_in_condition",
    "C",
    {"log_scan.c": LOG_SCAN}
    | kernel_suite(
        "ctypes",
        """
        library = ctypes.CDLL(f"{ctx.build}/liblog_scan.so")
        lines = [f"Worker {i} GET /Items/{i * 7} Took {i % 90} ms; " * 4 for i in range(3000)]
        text = "".join(line[:120].ljust(120) for line in lines).encode()
        """,
        "library.scan_log(text, 3000, 120)",
        build="cc -O2 -g -shared -fPIC log_scan.c -o {build}/liblog_scan.so",
    ),
    [
        ("log_scan.c", "i < length;", "i < strlen(line);"),
        ("log_scan.c", "    size_t length = strlen(line);\n", ""),
        # Decoy: a renamed function.
        ("log_scan.c", "unsigned fingerprint(", "unsigned fnv_hash("),
        ("log_scan.c", "+ fingerprint(", "+ fnv_hash("),
    ],
    causes=["fold_case", "strlen"],
)

TERRAIN = r"""#include <math.h>

double highest(const double *heights, int n) {
    double best = heights[0];
    for (int i = 1; i < n * n; i++) best = heights[i] > best ? heights[i] : best;
    return best;
}

double roughness(const double *heights, int n) {
    double total = 0;
    for (int i = 1; i < n * n; i++) total += fabs(heights[i] - heights[i - 1]);
    return total;
}

void slopes(const double *heights, double *out, int n) {
    for (int row = 1; row < n; row++)
        for (int column = 0; column < n; column++)
            out[row * n + column] = heights[row * n + column] - heights[(row - 1) * n + column];
}

int flooded(const double *heights, int n, double level) {
    int count = 0;
    for (int i = 0; i < n * n; i++) count += heights[i] < level;
    return count;
}

double survey(const double *heights, double *out, int n) {
    slopes(heights, out, n);
    return highest(heights, n) + roughness(heights, n) + flooded(heights, n, 0.1);
}
"""
swapped_loops = OnCpu(
    "swapped_loops",
    "C",
    {"terrain.c": TERRAIN}
    | kernel_suite(
        "ctypes",
        """
        survey = ctypes.CDLL(f"{ctx.build}/libterrain.so").survey
        survey.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int]
        survey.restype = ctypes.c_double
        heights, out = ctx.random(768, 768), ctx.xp.zeros((768, 768))
        """,
        "survey(heights.ctypes.data, out.ctypes.data, 768)",
        build="cc -O2 -g -shared -fPIC terrain.c -o {build}/libterrain.so -lm",
    ),
    [
        (
            "terrain.c",
            "(int row = 1; row < n; row++)\n        for (int column = 0; column < n; column++)",
            "(int column = 0; column < n; column++)\n        for (int row = 1; row < n; row++)",
        )
    ],
    causes=["slopes"],
)

WORD_COUNT = r"""#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 8192, WIDTH = 8 };
struct entry { char word[WIDTH]; int count; struct entry *next; };
static struct entry *buckets[BUCKETS];

void make_words(char *text, int words) {
    unsigned state = 1;
    for (int i = 0; i < words; i++) {
        state = state * 1664525u + 1013904223u;
        unsigned letters = state >> 21;
        for (int k = 0; k < WIDTH - 1; k++) {
            letters = letters * 2654435761u + 12345u;
            text[i * WIDTH + k] = 'a' + (letters >> 16) % 26;
        }
        text[i * WIDTH + WIDTH - 1] = 0;
    }
}

static unsigned hash_word(const char *word) {
    unsigned hash = 0;
    for (; *word; word++) hash = hash * 31 + *word;
    return hash;
}

struct entry *lookup(const char *word) {
    struct entry **link = &buckets[hash_word(word) % BUCKETS];
    while (*link && strcmp((*link)->word, word)) link = &(*link)->next;
    if (!*link) {
        *link = calloc(1, sizeof **link);
        strcpy((*link)->word, word);
    }
    return *link;
}

int count_repeats(const char *text, int words) {
    int repeats = 0;
    for (int i = 0; i < words; i++) repeats += lookup(text + i * WIDTH)->count++ > 0;
    return repeats;
}

int count_doubles(const char *text, int words) {
    int doubles = 0;
    for (int i = 1; i < words * WIDTH; i++) doubles += text[i] == text[i - 1];
    return doubles;
}

unsigned checksum(const char *text, int words) {
    unsigned sum = 0;
    for (int i = 0; i < words * WIDTH; i++) sum = (sum ^ text[i]) * 16777619u;
    return sum;
}
"""
WORD_COUNT_MAIN = r"""#include <stdio.h>

void make_words(char *text, int words);
int count_repeats(const char *text, int words);
int count_doubles(const char *text, int words);
unsigned checksum(const char *text, int words);

int main(void) {
    enum { WORDS = 300000 };
    static char text[WORDS * 8];
    make_words(text, WORDS);
    int repeats = count_repeats(text, WORDS);
    printf("%d %d %u\n", repeats, count_doubles(text, WORDS), checksum(text, WORDS));
}
"""
weak_hash = OnCpu(
    "weak_hash",
    "C",
    {"word_count.c": WORD_COUNT, "main.c": WORD_COUNT_MAIN}
    | program_suite("cc main.c word_count.c", "wall"),
    [("word_count.c", "hash = hash * 31 + *word", "hash += 31 * *word")],
    causes=["hash_word", "lookup", "strcmp"],
)

WRITER_HEADER = r"""#include <stddef.h>

struct buffer { char *data; size_t size, capacity; };
void sample(unsigned *values, int count, unsigned seed);
void write_numbers(struct buffer *out, const unsigned *values, int count);
size_t count_fields(const struct buffer *text);
unsigned adler(const struct buffer *text);
"""
ADLER = r"""
unsigned adler(const struct buffer *text) {
    unsigned long low = 1, high = 0;
    for (size_t i = 0; i < text->size; i++) high += low += (unsigned char)text->data[i];
    return high % 65521 << 16 | low % 65521;
}
"""
WRITER = r"""#include <stdlib.h>
#include <string.h>
#include "writer.h"

void sample(unsigned *values, int count, unsigned seed) {
    for (int i = 0; i < count; i++) {
        seed = seed * 1664525u + 1013904223u;
        values[i] = 1000000 + seed % 9000000;
    }
}

static void grow(struct buffer *out) {
    out->capacity = 2 * out->capacity + 256;
    char *larger = malloc(out->capacity);
    if (out->size) memcpy(larger, out->data, out->size);
    free(out->data);
    out->data = larger;
}

void write_numbers(struct buffer *out, const unsigned *values, int count) {
    for (int i = 0; i < count; i++) {
        char digits[10];
        int length = 0;
        for (unsigned rest = values[i]; rest; rest /= 10) digits[length++] = '0' + rest % 10;
        if (out->size + length + 1 > out->capacity) grow(out);
        while (length) out->data[out->size++] = digits[--length];
        out->data[out->size++] = ',';
    }
}

size_t count_fields(const struct buffer *text) {
    size_t fields = 0;
    for (size_t i = 0; i < text->size; i++) fields += text->data[i] == ',';
    return fields;
}
"""
WRITER_MAIN = r"""#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "writer.h"

int main(void) {
    static unsigned values[7000];
    unsigned digest = 0;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int document = 0; document < 80; document++) {
        struct buffer text = {0};
        sample(values, 7000, document);
        write_numbers(&text, values, 7000);
        digest += count_fields(&text) + adler(&text);
        free(text.data);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("digest %u\n", digest);
    printf("%.4f\n", (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6);
}
"""
linear_growth = OnCpu(
    "linear_growth",
    "C",
    {"writer.h": WRITER_HEADER, "writer.c": WRITER + ADLER, "main.c": WRITER_MAIN}
    | {"digests.c": '#include "writer.h"\n'}
    | program_suite("cc main.c writer.c digests.c", "number"),
    [
        ("writer.c", "out->capacity = 2 * out->capacity + 256", "out->capacity += 256"),
        # Decoy: a function moves to another file.
        ("writer.c", ADLER, ""),
        ("digests.c", '"writer.h"\n', '"writer.h"\n' + ADLER),
    ],
    causes=["grow", "memcpy"],
)

PACKER_HEADER = r"""#include <stddef.h>

void timestamps(unsigned *values, int count, unsigned seed);
void to_deltas(unsigned *values, int count);
size_t pack_block(const unsigned *values, int count, unsigned char *out);
unsigned block_hash(const unsigned char *bytes, size_t size);
"""
PACKER = r"""#include <assert.h>
#include "packer.h"

void timestamps(unsigned *values, int count, unsigned seed) {
    unsigned now = 0;
    for (int i = 0; i < count; i++) {
        seed = seed * 1664525u + 1013904223u;
        values[i] = now += 200 + (seed >> 20);
    }
}

void to_deltas(unsigned *values, int count) {
    for (int i = count - 1; i > 0; i--) values[i] -= values[i - 1];
}

int round_trips(const unsigned *values, int count, const unsigned char *bytes) {
    for (int i = 0; i < count; i++) {
        unsigned value = 0, shift = 0;
        do {
            value |= (*bytes & 127u) << shift;
            shift += 7;
        } while (*bytes++ & 128);
        if (value != values[i]) return 0;
    }
    return 1;
}

size_t pack_block(const unsigned *values, int count, unsigned char *out) {
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        unsigned rest = values[i];
        for (; rest > 127; rest >>= 7) out[size++] = rest | 128;
        out[size++] = rest;
    }
    return size;
}

unsigned block_hash(const unsigned char *bytes, size_t size) {
    unsigned hash = 2166136261u;
    for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * 16777619u;
    return hash;
}
"""
PACKER_MAIN = r"""#include <stdio.h>
#include "packer.h"

int main(void) {
    static unsigned values[4096];
    static unsigned char bytes[5 * 4096];
    unsigned digest = 0;
    for (int block = 0; block < 700; block++) {
        timestamps(values, 4096, block);
        to_deltas(values, 4096);
        digest += block_hash(bytes, pack_block(values, 4096, bytes));
    }
    printf("%u\n", digest);
}
"""
leftover_assertion = OnCpu(
    "leftover_assertion",
    "C",
    {"packer.h": PACKER_HEADER, "packer.c": PACKER, "main.c": PACKER_MAIN}
    | program_suite("cc main.c packer.c", "wall"),
    [
        ("packer.c", "return size;", "assert(round_trips(values, count, out));\n    return size;"),
        # Decoys: shifted lines and a renamed function.
        ("packer.c", "#include <assert.h>", "/* Varint blocks. */\n\n#include <assert.h>"),
        *[(path, "block_hash(", "fnv1a(") for path in ("packer.h", "packer.c", "main.c")],
    ],
    causes=["pack_block", "round_trips"],
)

GEO_HEADER = r"""#include <vector>

namespace geo {
struct Point { double x, y; };
using Path = std::vector<Point>;
bool is_closed(const Path& path);
double length(const Path& path);
double area(const Path& path);
double width(const Path& path);
int count_closed(const std::vector<Path>& paths);
double statistics(const std::vector<Path>& paths);
}
"""
GEO_PATH = r"""#include <algorithm>
#include <cmath>
#include "geo.h"

namespace geo {
bool is_closed(const Path& path) {
    return path.front().x == path.back().x && path.front().y == path.back().y;
}

double length(const Path& path) {
    double total = 0;
    for (std::size_t i = 1; i < path.size(); i++) {
        double dx = path[i].x - path[i - 1].x, dy = path[i].y - path[i - 1].y;
        total += std::sqrt(dx * dx + dy * dy);
    }
    return total;
}

double area(const Path& path) {
    double twice = 0;
    for (std::size_t i = 1; i < path.size(); i++)
        twice += path[i - 1].x * path[i].y - path[i].x * path[i - 1].y;
    return twice / 2;
}

double width(const Path& path) {
    double left = path[0].x, right = left;
    for (const Point& point : path) {
        left = std::min(left, point.x);
        right = std::max(right, point.x);
    }
    return right - left;
}
}
"""
GEO_LAYER = r"""#include "geo.h"

namespace geo {
int count_closed(const std::vector<Path>& paths) {
    int closed = 0;
    for (const Path& path : paths) closed += is_closed(path);
    return closed;
}

double statistics(const std::vector<Path>& paths) {
    double total = count_closed(paths);
    for (const Path& path : paths) total += length(path) + area(path) + width(path);
    return total;
}
}
"""
GEO_BENCH = r"""#include <benchmark/benchmark.h>
#include "geo.h"

static void BM_statistics(benchmark::State& state) {
    std::vector<geo::Path> paths(2000);
    int step = 0;
    for (geo::Path& path : paths)
        for (int i = 0; i < 200; i++, step++) path.push_back({step % 101 * 0.5, step % 37 * 0.25});
    for (auto _ : state) benchmark::DoNotOptimize(geo::statistics(paths));
}
BENCHMARK(BM_statistics);
BENCHMARK_MAIN();
"""
passed_by_value = OnCpu(
    "passed_by_value",
    "C",
    {"geo.h": GEO_HEADER, "path.cpp": GEO_PATH, "layer.cpp": GEO_LAYER, "bench.cpp": GEO_BENCH}
    | program_suite(
        "c++ bench.cpp path.cpp layer.cpp -lbenchmark -lpthread",
        "google-benchmark",
        "--benchmark_min_time=0.05",
    ),
    [(path, "is_closed(const Path& ", "is_closed(Path ") for path in ("geo.h", "path.cpp")],
    # The caller makes the copy.
    causes=["is_closed", "count_closed"],
)

CPU_CASES = [
    list_for_set,
    lost_cache,
    deep_copy,
    eager_logging,
    invariant_in_loop,
    exceptions_as_tests,
    lost_early_exit,
    sort_for_maximum,
    promoted_to_double,
    column_major,
    loop_over_rows,
    growing_array,
    inverse_for_solve,
    awkward_fft_length,
    strlen_in_condition,
    swapped_loops,
    weak_hash,
    linear_growth,
    leftover_assertion,
    passed_by_value,
]
