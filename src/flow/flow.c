/*
 * flow.c
 *		Reading a flow value into a tree of steps.
 *
 * The steps are laid out and named before their arguments are read, so that an
 * error in an argument can name its step.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "core/names.h"
#include "flow/arguments.h"

/* Each is well above real use, and low enough that planning stays quick. */
#define MAX_STEPS		2000
#define MAX_CHAIN_STEPS 200
#define MAX_ROUTES		1000
#define MAX_NESTING		16
#define MAX_MEGABYTES	4

typedef enum ChainRole
{
	CHAIN_STARTS_ITSELF, /* the whole flow */
	CHAIN_IS_JOINED,	 /* starts itself too, but only gives rows */
	CHAIN_IS_FED		 /* a route */
} ChainRole;

typedef struct Decoder
{
	Run *run;
	Flow *flow;
	StepReport context; /* names the step being read, for errors */
	int nsteps;			/* routes aside */
	int nesting;
} Decoder;

static List *lay_out_chain(Decoder *decoder, Options *flow, int depth);

static void
check_limit(int count, int limit, const char *what)
{
	if (count > limit)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a flow can have at most %d %s", limit, what)));
}

/* The steps of a flow object, once its version has been checked. */
List *
flow_step_options(Options *flow)
{
	static const char *const members[] = {"version", "steps", NULL};
	int version = option_int(flow, "version", 0);

	if (version > FLOW_FORMAT_VERSION)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("the flow has format version %d, but this etl reads up to version %d",
						version, FLOW_FORMAT_VERSION),
				 errhint("Update the extension.")));
	if (version < 1)
		options_damaged("It has no format version.");
	options_allow(flow, members);
	return option_objects(flow, "steps");
}

static Step *
create_step(Decoder *decoder, StepKind kind, Options *options, const char *name, int depth)
{
	Step *step = palloc0(sizeof(Step));

	CHECK_FOR_INTERRUPTS();
	check_limit(decoder->nsteps += kind != STEP_ROUTE, MAX_STEPS, "steps");
	step->kind = kind;
	step->options = options;
	step->name = name;
	step->depth = depth;
	step->first_number = list_length(decoder->flow->all_steps);
	return step;
}

static void
number_step(Decoder *decoder, Step *step)
{
	step->number = step->last_number = list_length(decoder->flow->all_steps);
	decoder->flow->all_steps = lappend(decoder->flow->all_steps, step);
}

static Step *
lay_out_route(Decoder *decoder, Options *options, int depth)
{
	Step *route = create_step(decoder, STEP_ROUTE, options, NULL, depth);

	number_step(decoder, route);
	route->route_is_table = !option_is_set(options, "flow");
	if (route->route_is_table)
	{
		route->inner = list_make1(create_step(decoder, STEP_OUTPUT, options, NULL, depth));
		number_step(decoder, linitial(route->inner));
	}
	else
		route->inner = lay_out_chain(decoder, option_object(options, "flow"), depth + 1);
	route->last_number = list_length(decoder->flow->all_steps) - 1;
	return route;
}

static Step *
lay_out_step(Decoder *decoder, Options *options, int depth)
{
	Step *step = create_step(decoder, step_kind_by_name(option_text(options, "step")), options,
							 option_text(options, "name"), depth);
	List *routes = step->kind == STEP_SPLIT ? option_objects(options, "routes") : NIL;
	ListCell *cell;

	if (step_has_side(step) && option_is_set(options, "flow"))
		step->inner = lay_out_chain(decoder, option_object(options, "flow"), depth + 1);
	number_step(decoder, step);
	check_limit(list_length(routes), MAX_ROUTES, "routes in one split");
	foreach(cell, routes)
		step->inner = lappend(step->inner, lay_out_route(decoder, lfirst(cell), depth + 1));
	step->last_number = list_length(decoder->flow->all_steps) - 1;
	return step;
}

static List *
lay_out_chain(Decoder *decoder, Options *flow, int depth)
{
	List *objects = flow_step_options(flow);
	List *steps = NIL;
	ListCell *cell;

	if (objects == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("a flow needs a step")));
	check_limit(list_length(objects), MAX_CHAIN_STEPS, "steps in a row");
	check_limit(decoder->nesting++, MAX_NESTING, "levels of flows inside it");
	foreach(cell, objects)
		steps = lappend(steps, lay_out_step(decoder, lfirst(cell), depth));
	decoder->nesting--;
	return steps;
}

static const Step *
step_named(const Flow *flow, const char *name)
{
	ListCell *cell;

	foreach(cell, flow->all_steps)
	{
		const Step *step = lfirst(cell);

		if (step->name != NULL && strcmp(step->name, name) == 0 &&
			!(step->kind == STEP_ROUTE && step->route_is_table))
			return step;
	}
	return NULL;
}

/* "owner" is the step that may have the name already. */
static void
check_name(const Flow *flow, const char *name, const Step *owner)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, (errcode(ERRCODE_INVALID_NAME),
						errmsg("a step's name must be 1 to %d bytes long", NAMEDATALEN - 1)));
	if (step_named(flow, name) != owner)
		ereport(ERROR,
				(errcode(ERRCODE_DUPLICATE_OBJECT), errmsg("two steps are named \"%s\"", name)));
}

/* Unnamed steps are called "filter", "filter_2"; routes "split.1", "split.2". */
static void
name_steps(Flow *flow)
{
	int counts[STEP_ROUTE] = {0};
	ListCell *cell;
	ListCell *route_cell;

	foreach(cell, flow->all_steps)
	{
		const Step *step = lfirst(cell);

		if (step->name != NULL)
			check_name(flow, step->name, step);
	}
	foreach(cell, flow->all_steps)
	{
		Step *step = lfirst(cell);

		while (step->name == NULL)
		{
			const char *kind = step_kind_name(step->kind);
			int count = ++counts[step->kind];
			const char *name = count == 1 ? kind : psprintf("%s_%d", kind, count);

			step->name = step_named(flow, name) ? NULL : name;
		}
		foreach(route_cell, step->kind == STEP_SPLIT ? step->inner : NIL)
		{
			Step *route = lfirst(route_cell);
			const char *name =
				name_shorten(psprintf("%s.%d", step->name, foreach_current_index(route_cell) + 1));

			check_name(flow, name, NULL);
			route->name = name;
			if (route->route_is_table)
				((Step *) linitial(route->inner))->name = route->name;
		}
	}
}

static bool
collect_references(Node *node, Step *step)
{
	if (node == NULL)
		return false;
	if (IsA(node, ColumnRef))
		step->references = lappend(step->references, node);
	return raw_expression_tree_walker(node, collect_references, step);
}

static void
misplaced(const char *message, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_internal("%s", message),
					errhint("%s", hint)));
}

static void
check_place(const Step *step, const Step *previous, ChainRole role)
{
	bool reads = step->kind == STEP_SOURCE || step->kind == STEP_FILES;
	bool should_read = previous == NULL && role != CHAIN_IS_FED;

	if (should_read && !reads)
		misplaced("a flow must start by reading rows",
				  "Put etl.step_source or etl.step_files first.");
	if (reads && !should_read)
		misplaced("this step would drop the rows that reach it",
				  "To add rows from a second source, use etl.step_union or etl.step_join.");
	if (previous != NULL && previous->kind == STEP_SPLIT)
		misplaced("no step can follow a split", "Put it into the flow of a route.");
	if (role == CHAIN_IS_JOINED && (step->kind == STEP_SPLIT || step->kind == STEP_OUTPUT))
		misplaced("a flow that is joined, looked up or unioned cannot split or write",
				  "Run that part as a flow of its own first.");
}

static void
enter_step(Decoder *decoder, const Step *step)
{
	CHECK_FOR_INTERRUPTS();
	decoder->context.step = step->name;
	run_enter(decoder->run, &decoder->context);
}

static void
read_chain(Decoder *decoder, const List *steps, ChainRole role)
{
	const Step *previous = NULL;
	ListCell *cell;
	ListCell *route_cell;

	foreach(cell, steps)
	{
		Step *step = lfirst(cell);

		enter_step(decoder, step);
		check_place(step, previous, role);
		step_read_arguments(step);
		if (step->kind != STEP_SOURCE)
			collect_references((Node *) fragments_trees(&step->fragments), step);
		if (step_has_side(step))
			read_chain(decoder, step->inner, CHAIN_IS_JOINED);
		foreach(route_cell, step->kind == STEP_SPLIT ? step->inner : NIL)
		{
			Step *route = lfirst(route_cell);

			enter_step(decoder, route);
			route_read_arguments(route, step);
			collect_references(route->condition, route);
			if (!route->route_is_table)
				read_chain(decoder, route->inner, CHAIN_IS_FED);
		}
		previous = step;
	}
}

/* Without "has_source", the caller supplies the first step's rows. */
Flow *
flow_decode(Run *run, Jsonb *value, bool has_source)
{
	Decoder *decoder = palloc0(sizeof(Decoder));
	Flow *flow = palloc0(sizeof(Flow));

	/* A parse tree takes about a hundred times the room of its text. */
	check_limit(VARSIZE(value) / (1024 * 1024) + 1, MAX_MEGABYTES, "MB of text");
	decoder->run = run;
	decoder->flow = flow;
	flow->value = value;
	flow->steps = lay_out_chain(decoder, options_from_jsonb(value), 0);
	name_steps(flow);
	read_chain(decoder, flow->steps, has_source ? CHAIN_STARTS_ITSELF : CHAIN_IS_FED);
	run_enter(run, NULL);
	flow_check_ledger_use(flow);
	return flow;
}

const Step *
flow_find_step(const Flow *flow, const char *name)
{
	const Step *step = step_named(flow, name);
	List *names = NIL;
	ListCell *cell;

	if (step != NULL)
		return step;
	foreach(cell, flow->all_steps)
	{
		step = lfirst(cell);
		if (step_named(flow, step->name) == step)
			names = lappend(names, pstrdup(step->name));
	}
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("the flow has no step named \"%s\"", text_for_message(name)),
					errhint("Its steps are %s.", names_for_message(names))));
}

static bool
may_mean(const ColumnRef *reference, const char *qualifier, const char *column)
{
	const List *fields = reference->fields;

	if (!IsA(linitial(fields), String) || strcmp(strVal(linitial(fields)), qualifier) != 0)
		return false;
	return column == NULL || list_length(fields) == 1 || !IsA(lsecond(fields), String) ||
		   strcmp(name_fold(strVal(lsecond(fields))), name_fold(column)) == 0;
}

/*
 * Might a step later than "after" use the qualifier with that column?  NULL
 * stands for any column, and for the start of the flow.
 */
bool
flow_mentions(const Flow *flow, const char *qualifier, const char *column, const Step *after)
{
	ListCell *step_cell;
	ListCell *cell;

	for_each_from(step_cell, flow->all_steps, after ? after->number + 1 : 0)
	{
		foreach(cell, ((const Step *) lfirst(step_cell))->references)
		{
			if (may_mean(lfirst(cell), qualifier, column))
				return true;
		}
	}
	return false;
}

/* The steps of one kind that rows pass on their way to the step, or to the step that joins it. */
List *
flow_steps_upstream(const Flow *flow, const Step *step, StepKind kind)
{
	List *steps = NIL;

	for (int number = 0; number < step->number; number++)
	{
		Step *earlier = list_nth(flow->all_steps, number);

		if (earlier->kind == STEP_ROUTE && !step_contains(earlier, step))
			number = earlier->last_number;
		else if (earlier->kind == kind)
			steps = lappend(steps, earlier);
	}
	return steps;
}

/* The table that a route ends in; failing that, the route's name. */
const char *
route_label(const Step *route)
{
	const Step *last = llast(route->inner);

	return last->kind == STEP_OUTPUT ? last->output.target : route->name;
}
