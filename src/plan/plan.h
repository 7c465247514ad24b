/*
 * plan.h
 *		Turning a flow into pipelines, and running them.
 */
#ifndef ETL_PLAN_H
#define ETL_PLAN_H

#include "flow/flow.h"
#include "source/sql_source.h"

typedef enum PlanGoal
{
	GOAL_WRITE,	  /* run the whole flow */
	GOAL_EXPLAIN, /* plan that, but create nothing and read no row */
	GOAL_ROWS,	  /* get the rows of step "upto" */
	GOAL_KEEP	  /* hand the rows of each step up to "upto" to the keeper */
} PlanGoal;

/* One source and all that its rows flow into. */
typedef struct Pipeline
{
	Source *source;
	Consumer *consumer;
	SqlSource *sql;			 /* the source, if it is a query */
	const Step *first_fused; /* the first step in that query */
	bool is_done;
} Pipeline;

/* The size of a fused query, in expression nodes.  Zero for rows that are not a query. */
typedef struct Bulk
{
	int64 nodes;
	int64 copied;	/* by the planner, on its way down the subqueries */
	int64 inlined;	/* into the outermost level */
	int64 *weights; /* of each column, once inlined */
} Bulk;

/*
 * The rows after some step.  Either they can still be described in SQL (as a
 * table, a query or a spool), or they come out of an outlet of a pipeline.
 */
typedef struct Rowset
{
	Shape *shape;
	const char *alias;	/* for the next step's FROM */
	StepReport *report; /* of the step that gave them */
	RangeVar *table;
	Oid table_oid;
	Query *query;
	const Step *first_fused; /* the first step in that query */
	Bulk bulk;
	struct Spool *spool;
	Consumer **outlet;
} Rowset;

typedef struct FlowPlan FlowPlan;

/* How the debugger keeps steps' rows, and later supplies them. */
typedef struct Keeper Keeper;
struct Keeper
{
	void (*keep)(Keeper *self, FlowPlan *plan, const Step *step, Rowset *rows);
	Rowset *(*recall)(Keeper *self, FlowPlan *plan,
					  const Step *step); /* NULL if it has not kept them */
	const char *reject_table;			 /* stands in for the plan's while rows are kept */
};

struct FlowPlan
{
	Run *run;
	const Flow *flow;
	PlanGoal goal;

	/* The caller may set these before plan_flow. */
	const Step *upto;
	const Shape *wanted; /* the columns that the caller expects of "upto" */
	const char *reject_table;
	bool counts_all;
	bool wants_sql;		/* fuse every step that can be, counted or not */
	bool incremental;	/* rows are wanted a few at a time */
	bool finds_columns; /* in GOAL_EXPLAIN, read the rows from which a pivot takes its columns */
	Keeper *keeper;

	StepReport **reports; /* by step number */
	Source **file_sources;
	const Shape **found_columns;	  /* of the pivots that took theirs from the rows */
	struct OriginFiles *origin_files; /* NULL unless rejects need them */
	Bitmapset *regrouping; /* steps whose own fragments multiply or aggregate their input */
	List *pipelines;
	int next_pipeline;
	List *deferred; /* the rest of routes that wait for a pivot's columns */
	QueryEnvironment *spools;
	int nspools;
	int ncolumns; /* of all queries analyzed so far */
	Outputs *outputs;
	Rowset *result; /* of "upto", for GOAL_ROWS */
};

/* plan.c */
extern FlowPlan *plan_create(Run *run, const Flow *flow, PlanGoal goal);
extern void plan_flow(FlowPlan *plan, Rowset *input);
extern bool plan_pump(FlowPlan *plan);
extern void plan_execute(FlowPlan *plan);

/* rowset.c */
extern Rowset *rowset_of_table(RangeVar *table, const char *alias);
extern Rowset *rowset_of_outlet(Shape *shape, Consumer **outlet);
extern Query *rowset_query(FlowPlan *plan, Rowset *rows);
extern Rowset *rowset_unhidden(FlowPlan *plan, Rowset *rows);
extern Rowset *rowset_named_apart(FlowPlan *plan, Rowset *rows);
extern Rowset *rowset_visible(FlowPlan *plan, Rowset *rows);
extern Rowset *rowset_limit(FlowPlan *plan, Rowset *rows, int64 count);
extern Rowset *rowset_convert(FlowPlan *plan, StepReport *report, Rowset *rows, Shape *to,
							  const int *columns);
extern SqlSource *rowset_feed(FlowPlan *plan, Rowset *rows, Consumer *consumer);

/* output_step.c */
extern const Shape *plan_target_shape(const Step *step);

/* estimate.c */
extern double plan_estimate_rows(FlowPlan *plan, const Step *step);

/* report.c */
extern List *plan_reports(FlowPlan *plan);

#endif /* ETL_PLAN_H */
