// The map beside the results: it shows where they lie, and chooses where to search.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { change, datasetLink, go } from "../address.js";
import { number, splitName } from "../format.js";
import { html } from "../html.js";
import { boxOf, boxOfOutline, parseBox } from "../map/boxes.js";
import { drawBox } from "../map/drawing.js";
import { FootprintMap, fit } from "../map/map.js";
import { Icon } from "../parts/icon.js";

const NO_OTHER_AREA = { place: null, near: null, radius: null, intersects: null, bbox_crs: null, page: null };

export function AreaMap({ params, hits, covers, outline, total, pointed, onPoint }) {
  const [map, setMap] = useState();
  const [isDrawing, setDrawing] = useState(false);
  const chosenHere = useRef();
  const bbox = params.has("bbox_crs") ? null : params.get("bbox");
  const area = parseBox(bbox);
  const follows = params.has("follow");

  const footprints = useMemo(() => {
    const found = (hits ?? []).filter((hit) => hit.bbox).map((hit) => ({ box: hit.bbox, cover: covers?.[hit.dataset], label: hit.dataset, caption: splitName(hit.dataset)[1] }));
    if (outline) return [...found, { box: boxOfOutline(outline), outline, kind: "area" }];
    return area && !follows ? [...found, { box: area, kind: "area" }] : found;
  }, [JSON.stringify(hits?.map((hit) => [hit.dataset, hit.bbox])), JSON.stringify(outline), bbox, follows]); // a renewal must not move the map

  const searchIn = (bounds, follow) => {
    chosenHere.current = boxOf(bounds).join();
    change({ ...NO_OTHER_AREA, bbox: chosenHere.current, follow: follow && 1 }, { replace: follow && follows });
  };

  // The map goes to the results, or to an area that came with the URL. It stays put under an area chosen on it.
  useEffect(() => {
    if (!map || (area && bbox === chosenHere.current)) return;
    chosenHere.current = bbox;
    const searched = outline ? boxOfOutline(outline) : area;
    if (searched || footprints.length) fit(map, searched ? [searched] : footprints.map(({ box }) => box), follows ? 0 : undefined);
  }, [map, footprints]);

  useEffect(() => {
    if (!map || !follows) return;
    let timer;
    const search = () => {
      clearTimeout(timer);
      timer = setTimeout(() => searchIn(map.getBounds(), true), 150);
    };
    map.on("moveend", search);
    return () => {
      clearTimeout(timer);
      map.off("moveend", search);
    };
  }, [map, follows]);

  useEffect(() => {
    if (!isDrawing) return;
    return drawBox(map, (bounds) => {
      setDrawing(false);
      if (bounds) searchIn(bounds, false);
    });
  }, [isDrawing]);

  const onFollow = ({ target }) => (target.checked ? searchIn(map.getBounds(), true) : change({ follow: null, bbox: null, page: null }));
  return html`
    <section class="area-map ${isDrawing ? "drawing" : ""}" aria-label="Map">
      <${FootprintMap} title="Footprints of the results" footprints=${footprints} pointed=${pointed} onPoint=${onPoint}
        onPick=${({ label }) => go(datasetLink(label))} onReady=${setMap}>${() => html`
        <div class="tools">
          <button class="button" aria-pressed=${isDrawing} onClick=${() => setDrawing(!isDrawing)}>
            <${Icon} name="box" />${isDrawing ? "Drag on the map" : "Draw a box"}
          </button>
          <label class="button"><input type="checkbox" checked=${follows} onChange=${onFollow} />Search where the map is</label>
        </div>`}
      <//>
      ${total > hits?.length && html`<p class="notice scope">The map has only this page of results: ${number(hits.length)} of ${number(total)}.</p>`}
    </section>`;
}
