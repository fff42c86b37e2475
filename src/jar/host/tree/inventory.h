/* Older names for two functions of originals.h. */
#pragma once

#define inventory_start originals_start_noting
#define inventory_end originals_stop_noting
