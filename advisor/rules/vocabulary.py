"""The facts that templates may read, and the columns of a query that mean something to the engine."""

RUN_FACTS = {
    "window_ns": "The length of the window.",
    "steps": "How many steps it has.",
    "step_ns": "The median step; the window if there are none.",
    "ranks": "How many ranks were given.",
    "framework": "One from a [knowledge file](knowledge.md), such as `pytorch` or `openacc`, or `default`.",
    "stack_names": "The run's stacks, from the most specific to its framework, as in `'transformers' in stack_names`.",
    "gpu_generation": "The GPU's compute capability, such as 9.0; 0 if unknown.",
    "gpu_vendor": "`NVIDIA` or `AMD`.",
    "graphs_in_use": "Whether the window launches a CUDA graph.",
    "streams_in_use": "How many streams have work in the window.",
    "profiler_removed": "Whether the profiler's cost is taken out of the savings.",
    "to_see_the_code": "A sentence on what to record so that host code gets a name; empty if the report has it all.",
    "to_see_the_shapes": "The same for operators and their shapes.",
    "to_see_the_waits": "How to record what a pausing Python thread does, as in `record with ...`.",
    "program": "[Its own facts](writing-rules.md#the-programs-own-facts), as in `program.loader.workers`.",
}
PROGRAM_KINDS = (
    "loader",
    "module",
    "optimizer",
    "setting",
    "collector",
    "trainer",
    "graph_break",
    "recompilation",
    "compilation",
    "process",
)
ROLE_FACTS = {
    "count": "How many rows the role has, on all ranks.",
    "per_step": "How many it has in a step of the mean rank, of the steps that have any.",
    "how_often": "As text: `once`, `12 times a step`, or `5 times in 3 of 30 steps`; of the `rank` if that is named.",
    "duration_ns": "The sum of their durations.",
    "share": "The share of the window that they cover, on the mean GPU or rank that has any.",
    "run_share": "The same on the mean of all GPUs or ranks, with those that have none.",
    "steps": "In how many steps they occur.",
    "ranks": "On how many ranks they occur.",
    "name": "The call, copy or kernel that has most of the time, if one has.",
    "range": "The same for the NVTX range, unless that is the step itself.",
    "function": "The same for the function or call site.",
    "operator": "The same for the outermost PyTorch operator.",
    "throughout": "Has the `name`, `range` and `function` that hold for 80% of the time, and not just for one outlier.",
    "counted": "In a message, `counted.name` quotes the `name` or another text, and adds its count if that differs.",
    "module": "The innermost module that has most of the time.",
    "rank": "The same for the rank, if one has two thirds.",
    "rank_list": "The ranks with most of the time, as text.",
    "names_by_rank": "Each rank's `name`, as text.",
}
STATISTICS = ("mean", "min", "max", "each", "whole")
"""As in `copy.mean.bytes`, for `duration_ns` and each column. `whole` is for text, the others for numbers."""

SPECIAL_COLUMNS = {
    "id": "The event. A policy rule may leave it out.",
    "role": "The part that the event plays. Default: `event`.",
    "weight": "What the row counts for when the engine names the main range, kernel or rank. Default: its duration.",
    "start_ns": "With `end_ns`, the evidence to show in place of the event's own span.",
    "end_ns": "See `start_ns`.",
    "blamed_rank": "The rank that the message names, as text, if it is not the rows' own. Its evidence comes first.",
    "label": "What to call that span.",
    "name": "Replaces the event's own in the facts; so do `range`, `function`, `kernel`, `operator` and `module`.",
}
NAMED_BY_EVENT = ("name", "range", "function", "kernel", "operator", "module")
