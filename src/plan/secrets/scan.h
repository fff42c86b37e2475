/*
 * Looking through the host's folders. What is absent or closed to the caller is passed over. Any
 * other failure fills the scan's error, as the file that was missed may hold a secret.
 */
#pragma once

#include "base/error.h"
#include "base/strv.h"

struct scan {
	struct error *error;
	/* Called for each entry. */
	void (*notice)(void *data, const char *folder, const char *name);
	void *data;
	const char *leaf;     /* the subfolders of one that holds this name are left alone */
	struct strv *skimmed; /* unless NULL, gains each folder that was too crowded to search */
	const char
		*probe; /* unless NULL, a subfolder that is too deep is listed if it holds this */
};

/* Notices the entries of @top, and of the folders down to @depth below it. Follows no link. */
void scan_tree(const struct scan *scan, const char *top, unsigned int depth);

/* Notices what lies three folders deep in the workspace, and as deep in @cwd, which lies in it. */
void scan_workspace(const struct scan *scan, const char *workspace, const char *cwd);

/* Appends each path that the relative @glob could name below @base. It need not exist. */
void scan_glob(const char *base, const char *glob, struct strv *paths, struct error *error);

/* Takes note of errno, after a call on @path has failed. */
void scan_fail(const char *path, struct error *error);
