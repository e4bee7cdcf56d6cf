// Starts the page. The kept edits come first, since the address may hold an id that they made.

import { startAddress } from "./address.js";
import { startDetail } from "./detail.js";
import { startDragging } from "./drag.js";
import { startFile } from "./file.js";
import { startKeys } from "./keys.js";
import { startList } from "./list.js";
import { startMap } from "./map.js";
import { startSearch } from "./search.js";
import { startStorage } from "./storage.js";
import { startTrail } from "./trail.js";
import { startUndo } from "./undo.js";

startStorage();
startAddress();
startTrail();
startList();
startMap();
startDetail();
startSearch();
startUndo();
startFile();
startDragging();
startKeys();
