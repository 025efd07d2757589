// Every page works without these scripts.
import "./aids.js";
import "./forms.js";
import "./points.js";
