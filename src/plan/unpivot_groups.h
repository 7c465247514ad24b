/*
 * unpivot_groups.h
 *		Which of an unpivot's input columns are kept, and which form which rows.
 */
#ifndef ETL_UNPIVOT_GROUPS_H
#define ETL_UNPIVOT_GROUPS_H

#include "plan/scope.h"

/* The columns that become one output row. */
typedef struct ColumnGroup
{
	List *labels;		/* one for each of names_to; NULL for a capture that took no part */
	ResTarget **values; /* one for each of values_to; NULL where the group is short */
} ColumnGroup;

typedef struct Unpivoting
{
	Scope *scope;
	const UnpivotArguments *arguments;
	int nnames;
	int nvalues;
	List *kept;
	List *groups;
} Unpivoting;

extern Unpivoting unpivot_choose_groups(FlowPlan *plan, const Step *step, Rowset *rows);
extern List *unpivot_group_targets(const Unpivoting *unpivot, bool padded);

#endif /* ETL_UNPIVOT_GROUPS_H */
