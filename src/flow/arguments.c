/*
 * arguments.c
 *		Reading the arguments of each kind of step.
 *
 * Whatever can be checked without knowing the columns is checked here, for the
 * whole flow, before any row is read.
 */
#include "postgres.h"

#include "core/names.h"
#include "flow/arguments.h"

/* The members that a kind of step may have. */
#define MEMBERS(...) \
	{ \
		"step", "name", __VA_ARGS__, NULL \
	}
#define MAX_MEMBERS 12

static void
require(bool holds, const char *message)
{
	if (!holds)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_internal("%s", message)));
}

static List *
optional_list(Step *step, const char *argument)
{
	return fragment_select_list(&step->fragments, argument, option_text(step->options, argument));
}

static List *
required_list(Step *step, const char *argument)
{
	List *list = fragment_select_list(&step->fragments, argument,
									  option_required_text(step->options, argument));

	if (list == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("%s must not be empty", argument)));
	return list;
}

static void
read_keys(Step *step, const char *argument)
{
	step->has_keys = option_is_set(step->options, argument);
	step->keys = optional_list(step, argument);
}

static void
read_columns(Step *step, const char *argument)
{
	step->has_columns = option_is_set(step->options, argument);
	step->columns = step->has_columns ? required_list(step, argument) : NIL;
}

static void
read_condition(Step *step)
{
	step->condition = fragment_condition(&step->fragments, option_text(step->options, "condition"));
}

static Shape *
definitions(Step *step, const char *argument)
{
	return fragment_definitions(argument, option_text(step->options, argument));
}

static bool
skips_unmatched(Step *step)
{
	return option_choice(step->options, "unmatched", WORDS("error", "skip")) == 1;
}

/* A join, lookup or union may have a flow instead, which the caller reads. */
static void
read_source(Step *step)
{
	if (option_is_set(step->options, "flow"))
		require(!option_is_set(step->options, "source"), "give either a source or a flow");
	else
		step->source = fragment_source(&step->fragments, "source",
									   option_required_text(step->options, "source"));
}

static void
read_files(Step *step)
{
	step->files = files_step_decode(step->options);
}

static void
read_filter(Step *step)
{
	option_required_text(step->options, "condition");
	read_condition(step);
}

static void
read_projection(Step *step)
{
	step->columns = required_list(step, "columns");
}

static void
read_join(Step *step)
{
	static const JoinType types[] = {JOIN_INNER, JOIN_LEFT, JOIN_RIGHT, JOIN_FULL};

	read_source(step);
	read_keys(step, "keys");
	read_condition(step);
	step->join_type =
		types[option_choice(step->options, "kind", WORDS("inner", "left", "right", "full"))];
}

static void
read_lookup(Step *step)
{
	read_source(step);
	step->keys = required_list(step, "keys");
	step->has_columns = option_is_set(step->options, "columns");
	step->columns = optional_list(step, "columns");
	step->missing = option_choice(step->options, "missing", WORDS("error", "null", "skip"));
}

static void
read_group(Step *step)
{
	read_keys(step, "keys");
	step->columns = optional_list(step, "columns");
	require(step->keys != NIL || step->columns != NIL, "keys and columns must not both be empty");
}

static void
read_distinct(Step *step)
{
	read_keys(step, "keys");
	step->order_by =
		fragment_sort_list(&step->fragments, "order_by", option_text(step->options, "order_by"));
	require(step->keys != NIL || step->order_by == NIL,
			"order_by chooses among the rows of a key, so it needs keys");
}

static void
read_sort(Step *step)
{
	step->order_by = fragment_sort_list(&step->fragments, "order_by",
										option_required_text(step->options, "order_by"));
}

static void
read_pivot(Step *step)
{
	PivotArguments *pivot = &step->pivot;

	read_keys(step, "row_keys");
	pivot->names_from = required_list(step, "names_from");
	pivot->values_from = required_list(step, "values_from");
	pivot->extras = optional_list(step, "extras");
	pivot->fill = optional_list(step, "fill");
	pivot->has_names = option_is_set(step->options, "names");
	pivot->names = option_texts(step->options, "names");
	pivot->name_format = option_text(step->options, "name_format");
	pivot->skips_unmatched = skips_unmatched(step);
}

static void
read_unpivot(Step *step)
{
	UnpivotArguments *unpivot = &step->unpivot;

	read_columns(step, "columns");
	read_keys(step, "keep");
	unpivot->pattern = option_text(step->options, "pattern");
	require(!step->has_columns || unpivot->pattern == NULL,
			"give either columns or pattern, not both");
	require(step->has_columns || unpivot->pattern != NULL || step->has_keys,
			"say which columns to unpivot, with columns, pattern or keep");
	option_required_text(step->options, "values_to");
	unpivot->values_to = definitions(step, "values_to");
	unpivot->names_to =
		option_is_set(step->options, "names_to") ? definitions(step, "names_to") : shape_create();
	unpivot->index_to = definitions(step, "index_to");
	require(unpivot->index_to == NULL || unpivot->index_to->ncolumns == 1,
			"index_to must be one name");
	unpivot->nulls = option_choice(step->options, "nulls", WORDS("skip", "keep", "one"));
}

static bool
is_otherwise(const Step *route)
{
	return option_bool(route->options, "otherwise", false);
}

static OutputMode
output_mode(Options *options)
{
	return option_choice(options, "mode",
						 WORDS("append", "replace", "truncate", "upsert", "update", "insert_new"));
}

static void
read_split(Step *step)
{
	int notherwise = 0;
	bool names_a_table = false;
	ListCell *cell;

	foreach(cell, step->inner)
	{
		notherwise += is_otherwise(lfirst(cell));
		names_a_table |= ((const Step *) lfirst(cell))->route_is_table;
	}
	require(step->inner != NIL, "a split needs a route");
	require(notherwise <= 1, "a split can have only one otherwise route");
	require(names_a_table ||
				(output_mode(step->options) == MODE_APPEND && !option_is_set(step->options, "key")),
			"a split's mode and key are for routes that name a table, and it has none");
	step->split.match_all = option_choice(step->options, "match", WORDS("first", "all")) == 1;
	step->split.null_is_error =
		option_choice(step->options, "on_null", WORDS("false", "error")) == 1;
	step->split.skip_unmatched = skips_unmatched(step);
}

/* A route that names a table takes its mode and key from its split. */
static void
output_read_arguments(Step *step, Options *target, Options *mode)
{
	OutputArguments *output = &step->output;

	output->target = option_required_text(target, "target");
	output->mode = output_mode(mode);
	output->key = fragment_definitions("key", option_text(mode, "key"));
	for (int i = 0; output->key != NULL && i < output->key->ncolumns; i++)
		require(!OidIsValid(output->key->columns[i].type), "key must be a list of column names");
	output->create_missing = option_bool(target, "create_missing", true);
	output->add_columns = option_bool(target, "add_columns", false);
	output->batch_size = option_int(target, "batch_size", 0);
	require(output->batch_size > 0 || !option_is_set(target, "batch_size"),
			"batch_size must be positive");
}

static void
read_output(Step *step)
{
	output_read_arguments(step, step->options, step->options);
	read_columns(step, "mapping");
}

void
route_read_arguments(Step *route, const Step *split)
{
	options_allow(route->options, WORDS("condition", "otherwise", "target", "flow"));
	if (is_otherwise(route))
		require(!option_is_set(route->options, "condition"), "an otherwise route has no condition");
	else
		read_filter(route);
	if (route->route_is_table)
		output_read_arguments(linitial(route->inner), route->options, split->options);
	else
		require(!option_is_set(route->options, "target"), "give a route either a target or a flow");
}

static const struct
{
	const char *name;
	void (*read)(Step *step);
	const char *members[MAX_MEMBERS]; /* none if "read" checks them */
} step_kinds[] = {
	[STEP_SOURCE] = {"source", read_source, MEMBERS("source")},
	[STEP_FILES] = {"files", read_files},
	[STEP_FILTER] = {"filter", read_filter, MEMBERS("condition")},
	[STEP_DERIVE] = {"derive", read_projection, MEMBERS("columns")},
	[STEP_SELECT] = {"select", read_projection, MEMBERS("columns")},
	[STEP_JOIN] = {"join", read_join, MEMBERS("source", "flow", "keys", "condition", "kind")},
	[STEP_LOOKUP] = {"lookup", read_lookup,
					 MEMBERS("source", "flow", "keys", "columns", "missing")},
	[STEP_UNION] = {"union", read_source, MEMBERS("source", "flow")},
	[STEP_GROUP] = {"group", read_group, MEMBERS("keys", "columns")},
	[STEP_DISTINCT] = {"distinct", read_distinct, MEMBERS("keys", "order_by")},
	[STEP_SORT] = {"sort", read_sort, MEMBERS("order_by")},
	[STEP_PIVOT] = {"pivot", read_pivot,
					MEMBERS("row_keys", "names_from", "values_from", "extras", "names",
							"name_format", "fill", "unmatched")},
	[STEP_UNPIVOT] = {"unpivot", read_unpivot,
					  MEMBERS("columns", "pattern", "keep", "names_to", "values_to", "index_to",
							  "nulls")},
	[STEP_SPLIT] = {"split", read_split,
					MEMBERS("routes", "match", "on_null", "unmatched", "mode", "key")},
	[STEP_OUTPUT] = {"output", read_output,
					 MEMBERS("target", "mode", "key", "mapping", "create_missing", "add_columns",
							 "batch_size")},
	[STEP_ROUTE] = {"route"},
};

const char *
step_kind_name(StepKind kind)
{
	return step_kinds[kind].name;
}

StepKind
step_kind_by_name(const char *name)
{
	if (name == NULL)
		options_damaged("A step does not say which kind it is.");
	for (StepKind kind = 0; kind < STEP_ROUTE; kind++)
	{
		if (strcmp(name, step_kinds[kind].name) == 0)
			return kind;
	}
	options_damaged(psprintf("There is no kind of step called \"%s\".", text_for_message(name)));
}

void
step_read_arguments(Step *step)
{
	if (step_kinds[step->kind].members[0] != NULL)
		options_allow(step->options, step_kinds[step->kind].members);
	step_kinds[step->kind].read(step);
}
