/*
 * key_column.c
 *		Choosing how the values of one column of a key table are compared.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pivot/key_column.h"

/* Keys of such a type all hash alike, which does for few of them only. */
bool
type_only_sorts(Oid type)
{
	const TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);

	return OidIsValid(entry->eq_opr) && !OidIsValid(entry->hash_proc);
}

static bool
equal_means_identical(const Column *column)
{
	Oid type = getBaseType(column->type);

	switch (type)
	{
		case BOOLOID:
		case CHAROID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case OIDOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case MONEYOID:
		case UUIDOID:
		case BYTEAOID:
			return true;
		case TEXTOID:
		case VARCHAROID:
			return OidIsValid(column->collation) &&
				   get_collation_isdeterministic(column->collation);
		default:
			return type_is_enum(type);
	}
}

void
key_column_prepare(KeyColumn *key, const Column *column, KeyEquality equality)
{
	TypeCacheEntry *type;

	get_typlenbyval(column->type, &key->length, &key->by_value);
	if (equality == KEYS_BY_IMAGE || equal_means_identical(column))
	{
		key->comparing = key->by_value ? COMPARE_WORD : COMPARE_BYTES;
		if (key->by_value)
			key->mask = PG_UINT64_MAX >> (64 - BITS_PER_BYTE * key->length);
		return;
	}

	type = lookup_type_cache(column->type, TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_PROC_FINFO);
	if (!OidIsValid(type->eq_opr))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("\"%s\" cannot be a pivot key, because type %s has no equality operator",
						column->name, format_type_be(column->type)),
				 errhint("Cast it to a type that GROUP BY accepts, such as text.")));
	key->comparing = COMPARE_BY_FUNCTION;
	key->collation = column->collation;
	key->equal = &type->eq_opr_finfo;
	key->hash = OidIsValid(type->hash_proc) ? &type->hash_proc_finfo : NULL;
}
