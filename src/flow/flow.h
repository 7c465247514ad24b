/*
 * flow.h
 *		A flow value, checked and with its fragments parsed.
 */
#ifndef ETL_FLOW_H
#define ETL_FLOW_H

#include "core/fragment.h"
#include "core/options.h"
#include "files/files.h"
#include "output/output.h"
#include "split/split.h"
#include "unpivot/unpivot.h"

#define FLOW_FORMAT_VERSION 1

typedef enum StepKind
{
	STEP_SOURCE,
	STEP_FILES,
	STEP_FILTER,
	STEP_DERIVE,
	STEP_SELECT,
	STEP_JOIN,
	STEP_LOOKUP,
	STEP_UNION,
	STEP_GROUP,
	STEP_DISTINCT,
	STEP_SORT,
	STEP_PIVOT,
	STEP_UNPIVOT,
	STEP_SPLIT,
	STEP_OUTPUT,
	STEP_ROUTE /* one way out of a split; not a step that users write */
} StepKind;

typedef enum LookupMissing
{
	MISSING_IS_ERROR,
	MISSING_IS_NULL,
	MISSING_IS_SKIPPED
} LookupMissing;

typedef struct PivotArguments
{
	List *names_from;
	List *values_from;
	List *extras;
	List *fill;
	bool has_names;
	List *names; /* C strings; a NULL pointer stands for the null key */
	const char *name_format;
	bool skips_unmatched;
} PivotArguments;

typedef struct UnpivotArguments
{
	const char *pattern;
	Shape *names_to;
	Shape *values_to;
	Shape *index_to;
	UnpivotNulls nulls;
} UnpivotArguments;

typedef struct OutputArguments
{
	const char *target;
	OutputMode mode;
	Shape *key; /* only names; or NULL */
	bool create_missing;
	bool add_columns;
	int batch_size;
} OutputArguments;

/*
 * Steps are numbered in the order in which rows reach them: a joined flow's
 * before the join, a split's routes after the split.
 */
typedef struct Step
{
	StepKind kind;
	const char *name;
	int number;
	int first_number; /* with the steps inside it */
	int last_number;
	int depth;
	Options *options;	 /* as the flow value has them */
	Fragments fragments; /* to which the raw parse trees below belong */
	List *references;	 /* the ColumnRefs in them */

	Node *source;	 /* a RangeVar or a SelectStmt */
	List *inner;	 /* a joined flow's steps, a split's routes, or a route's steps */
	Node *condition; /* NULL in the otherwise route */
	bool has_keys;
	List *keys; /* also a pivot's row_keys and an unpivot's keep */
	bool has_columns;
	List *columns; /* also an output's mapping */
	List *order_by;

	union
	{
		JoinType join_type;
		LookupMissing missing;
		PivotArguments pivot;
		UnpivotArguments unpivot;
		SplitRules split;
		bool route_is_table; /* its only step is an output that the route made */
		OutputArguments output;
		FilesStep *files;
	};
} Step;

typedef struct Flow
{
	Jsonb *value;
	List *steps;	 /* the outermost chain */
	List *all_steps; /* by number */
} Flow;

/* flow.c */
extern Flow *flow_decode(Run *run, Jsonb *value, bool has_source);
extern List *flow_step_options(Options *flow);
extern const Step *flow_find_step(const Flow *flow, const char *name);
extern bool flow_mentions(const Flow *flow, const char *qualifier, const char *column,
						  const Step *after);
extern List *flow_steps_upstream(const Flow *flow, const Step *step, StepKind kind);
extern const char *route_label(const Step *route);

/* arguments.c */
extern const char *step_kind_name(StepKind kind);

/* partial_input.c */
extern void flow_check_ledger_use(const Flow *flow);
extern void flow_check_file_by_file(const Flow *flow);

/* summary.c */
extern const char *step_summary(const Step *step);
extern const char *route_summary(Options *route);

/* Does it bring in the rows of a second source or flow? */
static inline bool
step_has_side(const Step *step)
{
	return step->kind == STEP_JOIN || step->kind == STEP_LOOKUP || step->kind == STEP_UNION;
}

static inline bool
step_contains(const Step *outer, const Step *inner)
{
	return inner->number >= outer->first_number && inner->number <= outer->last_number;
}

#endif /* ETL_FLOW_H */
