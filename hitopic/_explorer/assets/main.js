// Starts the page. The kept edits come first, since the address may hold an id that they made.

import { startAddress } from "./address.js";
import { startCharts } from "./charts.js";
import { startDetail } from "./detail.js";
import { startDocuments } from "./documents.js";
import { startDragging } from "./drag.js";
import { startFile } from "./file.js";
import { startFilters } from "./filters.js";
import { startFindings } from "./findings.js";
import { startKeys } from "./keys.js";
import { startList } from "./list.js";
import { startMap } from "./map.js";
import { startPrinting } from "./picture.js";
import { startSearch } from "./search.js";
import { startTrail } from "./trail.js";
import { startUndo } from "./undo.js";

startUndo();
const openAddress = startAddress();
startTrail();
startList();
startDetail();
startFindings();
startDocuments();
startCharts();
startMap();
startFilters();
startSearch();
startFile();
startDragging();
startKeys();
startPrinting();
openAddress();
document.body.ariaBusy = null;
