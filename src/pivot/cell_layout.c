/*
 * cell_layout.c
 *		Choosing the state and the result type of each aggregate in a cell.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pivot/cell.h"
#include "pivot/cell_state.h"

static const char *const reduction_names[] = {"sum", "count", "min", "max", "avg"};

bool
reduction_by_name(const char *name, Reduction *reduction)
{
	for (int i = 0; i < lengthof(reduction_names); i++)
	{
		if (pg_strcasecmp(name, reduction_names[i]) == 0)
		{
			*reduction = i;
			return true;
		}
	}
	return false;
}

static Oid
sum_type(Oid type, bool average)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
			return average ? NUMERICOID : INT8OID;
		case INT8OID:
		case NUMERICOID:
			return NUMERICOID;
		case FLOAT4OID:
			return average ? FLOAT8OID : FLOAT4OID;
		case FLOAT8OID:
		case INTERVALOID:
			return type;
		case MONEYOID:
			return average ? InvalidOid : type;
		default:
			return InvalidOid;
	}
}

/* InvalidOid if a cell cannot reduce that type that way. */
Oid
reduction_result_type(Reduction reduction, Oid type)
{
	switch (reduction)
	{
		case REDUCE_COUNT:
			return INT8OID;
		case REDUCE_SUM:
		case REDUCE_AVG:
			return sum_type(getBaseType(type), reduction == REDUCE_AVG);
		case REDUCE_MIN:
		case REDUCE_MAX:
			return OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr) ? type
																				 : InvalidOid;
		default:
			return type;
	}
}

static void
prepare_sum(Aggregate *aggregate)
{
	aggregate->type = getBaseType(aggregate->type);
	switch (aggregate->result_type)
	{
		case FLOAT4OID:
			aggregate->add = float4pl;
			break;
		case FLOAT8OID:
			aggregate->add = float8pl;
			break;
		case INTERVALOID:
			aggregate->add = interval_pl;
			break;
		case MONEYOID:
			aggregate->add = cash_pl;
			break;
		default:
			aggregate->state =
				aggregate->reduction == REDUCE_SUM ? STATE_EXACT_SUM : STATE_EXACT_AVG;
			break;
	}
}

static Aggregate *
room_for_aggregate(CellLayout *layout)
{
	Aggregate *old = layout->aggregates;

	layout->aggregates =
		old ? repalloc_array(old, Aggregate, layout->naggregates + 1) : palloc(sizeof(Aggregate));
	return &layout->aggregates[layout->naggregates];
}

static int
take_aggregate(CellLayout *layout, Aggregate *aggregate)
{
	StaticAssertStmt(sizeof(Held) == sizeof(ExactAverage), "both take two words");
	aggregate->offset = layout->size;
	layout->size += aggregate->state < STATE_EXACT_AVG ? sizeof(int64) : sizeof(Held);
	layout->is_single_sum = layout->naggregates == 0 && aggregate->state == STATE_EXACT_SUM;
	return layout->naggregates++;
}

/* Returns the aggregate's index; an identical one is shared. */
int
cell_layout_add(CellLayout *layout, Reduction reduction, int argument, Oid type, Oid collation)
{
	Aggregate *aggregate;
	const Aggregate *old = layout->aggregates;

	for (int i = 0; i < layout->naggregates; i++)
	{
		if (old[i].groups == NULL && old[i].reduction == reduction && old[i].argument == argument &&
			old[i].collation == collation)
			return i;
	}
	aggregate = room_for_aggregate(layout);
	*aggregate = (Aggregate){.reduction = reduction,
							 .argument = argument,
							 .type = type,
							 .collation = collation,
							 .result_type = reduction_result_type(reduction, type),
							 .state = reduction == REDUCE_COUNT ? STATE_COUNT : STATE_HELD};
	get_typlenbyval(aggregate->result_type, &aggregate->length, &aggregate->by_value);
	if (reduction == REDUCE_SUM || reduction == REDUCE_AVG)
		prepare_sum(aggregate);
	else if (reduction != REDUCE_COUNT && aggregate->by_value && aggregate->length <= sizeof(int32))
		aggregate->state = STATE_NARROW;
	if (reduction == REDUCE_MIN || reduction == REDUCE_MAX)
	{
		aggregate->order.ssup_cxt = CurrentMemoryContext;
		aggregate->order.ssup_collation = collation;
		PrepareSortSupportFromOrderingOp(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr,
										 &aggregate->order);
	}
	return take_aggregate(layout, aggregate);
}

/* Add a call of etl.pivot_agg or etl.pivot_jsonb, whose result is the group itself. */
int
cell_layout_add_groups(CellLayout *layout, struct GroupCommon *groups)
{
	Aggregate *aggregate = room_for_aggregate(layout);

	*aggregate = (Aggregate){.state = STATE_GROUP, .groups = groups};
	return take_aggregate(layout, aggregate);
}
