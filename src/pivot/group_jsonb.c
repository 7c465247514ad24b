/*
 * group_jsonb.c
 *		A group's cells as the object that etl.pivot_jsonb returns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"

#include "core/decimal.h"
#include "pivot/group_result.h"
#include "pivot/label.h"

/* A group with this share of all keys is read in their common order, and needs no sort. */
#define DENSE_SHARE 4

typedef struct ObjectMaker
{
	const GroupCommon *common;
	FmgrInfo to_jsonb;
	int *order; /* of the first "nordered" keys, as jsonb keeps them */
	int nordered;
} ObjectMaker;

static ObjectMaker *
create_maker(const GroupCommon *common, MemoryContext memory)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ObjectMaker *maker = palloc0(sizeof(ObjectMaker));
	Const *argument = makeNullConst(common->layout.aggregates->result_type, -1, InvalidOid);

	maker->common = common;
	maker->order = palloc(0);
	fmgr_info(F_TO_JSONB, &maker->to_jsonb);

	/* to_jsonb learns its argument's type from the expression that calls it. */
	maker->to_jsonb.fn_expr = (Node *) makeFuncExpr(F_TO_JSONB, JSONBOID, list_make1(argument),
													InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	MemoryContextSwitchTo(caller);
	return maker;
}

/* What to_jsonb gives; it goes through text, which ordinary numbers can skip. */
static JsonbValue
as_json(ObjectMaker *maker, const char *cell)
{
	const Aggregate *aggregate = maker->common->layout.aggregates;
	Oid type = aggregate->result_type;
	bool isnull;
	Datum value = cell_result(aggregate, cell, &isnull);
	JsonbValue json = {.type = jbvNull};
	int64 scaled;
	int scale;

	if (isnull)
		return json;
	json.type = jbvNumeric;
	if (type == INT8OID || type == INT4OID)
		json.val.numeric = DatumGetNumeric(
			decimal_to_numeric(type == INT8OID ? DatumGetInt64(value) : DatumGetInt32(value), 0));
	else if (type == NUMERICOID && decimal_read(value, &scaled, &scale))
		json.val.numeric = DatumGetNumeric(value);
	else
		JsonbToJsonbValue(DatumGetJsonbP(FunctionCall1(&maker->to_jsonb, value)), &json);
	return json;
}

/* jsonb keeps shorter keys first. */
static int
compare_labels(const void *a, const void *b, void *names)
{
	const char *left = ((const NameTable *) names)->keys[*(const int *) a].label;
	const char *right = ((const NameTable *) names)->keys[*(const int *) b].label;
	int longer = (int) strlen(left) - (int) strlen(right);

	return longer != 0 ? longer : strcmp(left, right);
}

static void
order_all_keys(ObjectMaker *maker)
{
	NameTable *names = maker->common->names;
	int nkeys = name_table_count(names);

	maker->order = repalloc_array(maker->order, int, nkeys);
	for (; maker->nordered < nkeys; maker->nordered++)
		maker->order[maker->nordered] = maker->nordered;
	qsort_arg(maker->order, nkeys, sizeof(int), compare_labels, names);
}

/* The group's keys, in jsonb's order where that is cheap. */
static int *
keys_of_group(ObjectMaker *maker, const CellGroup *group)
{
	int nkeys = name_table_count(group->common->names);
	int *keys = palloc_array(int, group->count);
	int count = 0;

	if (nkeys > DENSE_SHARE * group->count)
	{
		for (int i = 0; count < group->count; i++)
		{
			if (group_entry(group, i)->number != 0)
				keys[count++] = (int) group_entry(group, i)->number - 1;
		}
		return keys;
	}
	if (maker->nordered < nkeys)
		order_all_keys(maker);
	for (int i = 0; count < group->count; i++)
	{
		if (group_find_entry(group, maker->order[i])->number != 0)
			keys[count++] = maker->order[i];
	}
	return keys;
}

/* jsonb has silently kept one of two keys with one label.  Find them. */
static COMPAT_NORETURN void
report_lost_key(NameTable *names, int *keys, int count)
{
	int i = 1;

	qsort_arg(keys, count, sizeof(int), compare_labels, names);
	while (compare_labels(&keys[i - 1], &keys[i], names) != 0)
		i++;
	report_label_clash(names->shape, &names->keys[Min(keys[i - 1], keys[i])].key,
					   &names->keys[Max(keys[i - 1], keys[i])].key, names->keys[keys[i]].label);
}

Datum
group_as_jsonb(const CellGroup *group, void **cache, MemoryContext memory)
{
	ObjectMaker *maker = *cache;
	JsonbParseState *state = NULL;
	JsonbValue *object;
	int *keys;

	if (maker == NULL || maker->common != group->common)
		maker = *cache = create_maker(group->common, memory);
	keys = keys_of_group(maker, group);
	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < group->count; i++)
	{
		JsonbValue json = {.type = jbvString};

		json.val.string.val = group->common->names->keys[keys[i]].label;
		json.val.string.len = strlen(json.val.string.val);
		pushJsonbValue(&state, WJB_KEY, &json);
		json = as_json(maker, group_find_entry(group, keys[i])->cell);
		pushJsonbValue(&state, WJB_VALUE, &json);
	}
	object = pushJsonbValue(&state, WJB_END_OBJECT, NULL);
	if (object->val.object.nPairs != group->count)
		report_lost_key(group->common->names, keys, group->count);
	return JsonbPGetDatum(JsonbValueToJsonb(object));
}
