/*
 * stream_scan.h
 *		Handing a reading function's rows to the query round it, as they come.
 */
#ifndef ETL_STREAM_SCAN_H
#define ETL_STREAM_SCAN_H

#include "nodes/extensible.h"

/* custom_exprs holds the call's arguments, and custom_private these: */
enum
{
	STREAM_FUNCTION,   /* its OID, in a list */
	STREAM_COLUMNS,	   /* the positions of the columns that the query reads */
	STREAM_DEFINITIONS /* of all columns: the arguments of BuildDescFromLists */
};

extern const CustomScanMethods stream_scan_methods;

/* stream_path.c */
extern void stream_scan_register(void);

#endif /* ETL_STREAM_SCAN_H */
