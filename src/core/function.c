/*
 * function.c
 *		Telling our own SQL functions, and standing in for a call of one.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "core/function.h"

bool
is_etl_function(Oid function, const char *name)
{
	return function >= FirstNormalObjectId && strcmp(get_func_name(function), name) == 0 &&
		   strcmp(get_namespace_name(get_func_namespace(function)), "etl") == 0;
}

/* A plan node that does a function's work checks what the executor would, at each start. */
void
function_check_execute(Oid function, ObjectType kind)
{
	AclResult access = compat_function_aclcheck(function, GetUserId());

	if (access != ACLCHECK_OK)
		aclcheck_error(access, kind, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}
