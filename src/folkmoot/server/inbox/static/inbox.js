// Pages come whole from the server. These scripts run on all of them; a page adds its own in its `head` block.

import "./live.js";
import "./forms.js";
import "./keys.js";
import "./drafts.js";
import "./skipped.js";
import "./times.js";
