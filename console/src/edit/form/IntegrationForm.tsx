import type { Draft } from '../draft'
import { settingsOf } from '../text/settings'
import type { Catalog } from './catalog'
import { Surroundings } from './Frame'
import { Members } from './objects'
import { entryOf } from './place'
import { Sheet } from './Sheet'

/** Every setting of an integration but its type. */
export function IntegrationForm({ draft, catalog, name }: { draft: Draft; catalog: Catalog; name: string }) {
  const place = entryOf(draft, 'integrations', name)
  const info = catalog.integrations.find(({ type }) => type === settingsOf(place.value).type)
  return (
    <Surroundings value={{ catalog, parents: [] }}>
      <Sheet key={name} info={info} place={place} elsewhere={[]}>
        <Members fields={info?.fields ?? []} place={place} />
      </Sheet>
    </Surroundings>
  )
}
